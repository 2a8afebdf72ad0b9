! Kernels for flang to build for GPUs.
program fortran_kernels
  implicit none
  integer :: a(1000), total, i

  a = 7
  total = 0
  !$omp target teams distribute parallel do num_teams(5) thread_limit(64) map(a)
  do i = 1, 1000
    a(i) = i
  end do
  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, 1000
    total = total + a(i)
  end do
  print '(i0)', total
end program
