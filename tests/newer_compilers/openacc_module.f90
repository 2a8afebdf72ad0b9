! What gfortran 16's openacc module has beyond that of 12, beside this runtime's header. Stops with the failed check's number.
program openacc_module
  use iso_c_binding
  use openacc
  implicit none
  include 'openacc_3_3.inc'
  type box
    integer, pointer :: values(:)
  end type
  integer, target :: a(16), b(16)
  type(box) :: holder
  type(c_ptr) :: first, second
  integer :: form

  call acc_set_default_async(3)
  if (acc_get_default_async() /= 3) error stop 1

  do form = 1, 6
    a = 1
    call acc_copyin(a)
    call acc_copyin(a)
    !$acc serial present(a) async(2)
    a(16) = 2
    !$acc end serial
    select case (form)
    case (1); call acc_copyout_finalize_async(a, 2)
    case (2); call acc_copyout_finalize_async(a(1), 64_c_int32_t, 2)
    case (3); call acc_copyout_finalize_async(a(1), 64_c_int64_t, 2)
    case (4); call acc_delete_finalize_async(a, 2)
    case (5); call acc_delete_finalize_async(a(1), 64_c_int32_t, 2)
    case (6); call acc_delete_finalize_async(a(1), 64_c_int64_t, 2)
    end select
    call acc_wait(2)
    if (acc_is_present(a) .or. a(16) /= merge(2, 1, form <= 3)) error stop 2
  end do

  a = 7
  first = acc_malloc(64_c_size_t)
  second = acc_malloc(64_c_size_t)
  call acc_memcpy_to_device(first, a, 64_c_size_t)
  call acc_memcpy_device(second, first, 64_c_size_t)
  call acc_map_data(b, second, 64_c_size_t)
  b = 0
  holder%values => b
  call acc_copyin(holder)
  call acc_attach(holder%values)
  !$acc serial present(holder)
  holder%values(16) = holder%values(16) + 1
  !$acc end serial
  if (b(16) /= 0) error stop 3
  call acc_detach(holder%values)
  call acc_copyout(holder)
  call acc_memcpy_from_device(b, acc_deviceptr(b), 64_c_size_t)
  if (holder%values(16) /= 8) error stop 4
  call acc_unmap_data(b)
  call acc_free(first)
  call acc_free(second)

  !$acc serial self(form > 0) copyin(a)
  a(1) = 9
  !$acc end serial
  print '(i0)', a(1)
end program
