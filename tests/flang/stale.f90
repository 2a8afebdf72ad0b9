! The host changes an array that is mapped, and the kernel reads the old values.
program stale
  implicit none
  integer, allocatable :: weights(:)
  integer :: fixed(50), total, i

  allocate(weights(100), source=1)
  fixed = 1
  total = 0
  !$omp target data map(to: weights, fixed)
  weights = 2
  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, 50
    total = total + weights(i) * fixed(i)
  end do
  !$omp end target data
  print '(i0)', total
end program
