! A class variable whose first member is allocatable, so that the object and that member's descriptor have one address.
program class_member
  implicit none
  type grid
    real(8), allocatable :: v(:)
  end type
  class(grid), allocatable :: c

  allocate(c)
  allocate(c%v(4), source=0d0)
  !$acc enter data copyin(c)
  !$acc enter data copyin(c%v)
  !$acc serial present(c)
  c%v(:) = 4
  !$acc end serial
  print '(i0)', nint(sum(c%v))
  !$acc exit data copyout(c%v)
  !$acc exit data delete(c)
  print '(i0)', nint(sum(c%v))
end program
