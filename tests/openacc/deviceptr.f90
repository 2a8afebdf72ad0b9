! A dummy argument that has a device address is used where it is, on each construct that takes deviceptr.
module forms
  implicit none
contains
  subroutine scalar(x)
    real(8) :: x
    !$acc serial deviceptr(x)
    x = x + 1
    !$acc end serial
    !$acc data deviceptr(x)
    !$acc kernels
    x = x + 1
    !$acc end kernels
    !$acc end data
  end subroutine

  subroutine explicit(x, n)
    integer :: n, i
    real(8) :: x(n)
    !$acc parallel loop deviceptr(x) async
    do i = 1, n
      x(i) = x(i) + 10
    end do
    !$acc wait
  end subroutine

  subroutine in_region(x)
    real(8) :: x(:)
    integer :: n, i
    n = size(x)
    !$acc data deviceptr(x)
    !$acc parallel loop
    do i = 1, n
      x(i) = x(i) + 100
    end do
    !$acc end data
  end subroutine

  subroutine declared(x, n)
    integer :: n, i
    real(8) :: x(n)
    !$acc declare deviceptr(x)
    !$acc parallel loop present(x)
    do i = 1, n
      x(i) = x(i) + 1000
    end do
  end subroutine
end module

program main
  use forms
  implicit none
  real(8) :: a(9)
  a = 0
  !$acc data copy(a)
  !$acc host_data use_device(a)
  call scalar(a(2))
  call explicit(a, 9)
  call in_region(a(1:9:2))
  call in_region(a)
  call declared(a(2), 2)
  !$acc end host_data
  if (any(a /= 0)) error stop 'the host was written'
  !$acc end data
  if (all(nint(a) == [210, 1112, 1210, 110, 210, 110, 210, 110, 210])) print '(a)', 'right'
end program
