! A kernel prints through the image's own copy of flang's runtime.
program printing
  implicit none
  integer :: i

  print '(a)', 'a line from the host, which is longer than those of the kernels'
  flush(6)
  do i = 1, 2
    !$omp target
    print '(a, i0)', 'kernel ', i
    !$omp end target
  end do
  print '(a)', 'the end'
end program
