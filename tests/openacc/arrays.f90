! Descriptors, derived types, optional arguments, module variables and the routines. Stops with the failed check's number.
module state
  implicit none
  integer, allocatable :: shared(:)
  !$acc declare create(shared)
  type :: box
    integer :: scale
    integer, allocatable :: values(:)
  end type
contains
  integer function first_shared()
    !$acc routine seq
    first_shared = shared(1)
  end function

  subroutine check(holds, number)
    logical, intent(in) :: holds
    integer, intent(in) :: number
    if (.not. holds) error stop number
  end subroutine

  subroutine add(assumed, extra)
    integer, intent(inout) :: assumed(:)
    integer, intent(in), optional :: extra(16)
    !$acc parallel present(assumed) copyin(extra)
    assumed(2) = assumed(2) + 1
    if (present(extra)) assumed(2) = assumed(2) + extra(1)
    !$acc end parallel
  end subroutine

  subroutine scale_allocatable(values, factor)
    integer, allocatable, intent(inout) :: values(:)
    integer, allocatable, intent(in) :: factor
    !$acc parallel present(values) copyin(factor)
    values(3) = factor
    !$acc end parallel
  end subroutine
end module

program arrays
  use iso_c_binding
  use openacc
  use state
  implicit none
  include 'openacc_3_3.inc'
  integer, allocatable :: grid(:, :), line(:), factor
  integer :: tens(16), round
  type(box) :: b
  character(len=32) :: vendor

  do round = 1, 2
    allocate(grid(-1:round, 3:5), source=1)
    !$acc parallel copy(grid(:, 4:5))
    grid(round, 5) = size(grid)
    !$acc end parallel
    call check(grid(round, 5) == 3 * (round + 2) .and. .not. acc_is_present(grid), 1)
    deallocate(grid)
  end do

  tens = 10
  allocate(line(16), source=0)
  call acc_copyin(line)
  call add(line)
  call add(line, tens)
  factor = 9
  call scale_allocatable(line, factor)
  call check(line(2) == 0 .and. line(3) == 0 .and. acc_is_present(line(1), 64), 2)
  call acc_update_self_async(line, 4)
  call check(acc_wait_any(2, [acc_async_sync, 4]) == 2 .and. line(2) == 12 .and. line(3) == 9, 3)
  call check(logical(acc_async_test_device(4, 0)) .and. c_associated(acc_deviceptr(line)), 4)
  call acc_delete(line(1), 64_c_int64_t)
  call check(.not. acc_is_present(line), 5)

  b%scale = 3
  !$acc enter data copyin(b)
  allocate(b%values(2:17), source=2)
  !$acc enter data copyin(b%values)
  !$acc parallel present(b)
  b%values(17) = b%values(17) * b%scale
  !$acc end parallel
  call check(b%values(17) == 2, 6)
  !$acc exit data copyout(b%values)
  !$acc exit data copyout(b)
  call check(b%values(17) == 6, 7)

  allocate(shared(16), source=5)
  !$acc update device(shared)
  !$acc parallel present(shared) copyout(tens)
  shared(1) = 8
  tens(1) = first_shared()
  !$acc end parallel
  !$acc update self(shared)
  call check(tens(1) == 8 .and. shared(1) == 8, 8)

  call acc_get_property_string(0, acc_get_device_type(), acc_property_vendor, vendor)
  print '(a, 1x, i0)', trim(vendor), acc_get_device_type()
end program
