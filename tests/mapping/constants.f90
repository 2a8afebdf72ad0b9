! gfortran maps a dummy argument `copy` unless told otherwise, whatever was passed for it.
program constants
  implicit none
  integer, parameter :: weights(4) = [1, 2, 3, 4]
  integer :: totals(4)
  totals = 0
  call add(weights, 10)
  call add([5, 6, 7, 8], weights(1))
  print '(4(i0, :, 1x))', totals
contains
  subroutine add(values, factor)
    integer, intent(in) :: values(4), factor
    integer :: i
    !$acc kernels
    do i = 1, 4
      totals(i) = totals(i) + factor * values(i)
    end do
    !$acc end kernels
    !$acc serial async(1)
    totals(1) = totals(1) + factor * values(4)
    !$acc end serial
    !$acc wait
  end subroutine
end program
