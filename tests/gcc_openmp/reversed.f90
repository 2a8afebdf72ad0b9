! Arrays that run backwards, where the runtime cannot map them.
program reversed
  implicit none
  integer, target :: a(4) = [1, 2, 3, 4]
  integer, pointer :: p(:)
  !$omp target data map(a)
  call clear_first(a(4:1:-1))
  !$omp end target data
  print '(4i1)', a
  p => a(4:1:-1)
  !$omp target enter data map(to: p)
contains
  subroutine clear_first(slice)
    integer, intent(inout) :: slice(:)
    !$omp target
    slice(1) = 0
    !$omp end target
  end subroutine
end program
