! The host writes an array while a nowait kernel has a private one of that name.
program private_array
  use iso_c_binding
  implicit none
  integer :: scratch(4), i, total
  integer, target, volatile :: stage
  integer(c_intptr_t) :: address

  scratch = 1
  stage = 0
  address = transfer(c_loc(stage), address)
  !$omp target teams distribute parallel do private(scratch) map(from: total) CLAUSE nowait
  do i = 1, 1
    scratch = 2
    call pass_turn(address)
    total = scratch(1) + scratch(4)
  end do
  do while (stage /= 1)
  end do
  scratch = 5
  stage = 2
  !$omp taskwait
  print '(i0, 1x, i0)', sum(scratch), total

contains

  ! A CPU device can reach the host's memory.
  subroutine pass_turn(address)
    !$omp declare target
    integer(c_intptr_t), value :: address
    integer, pointer, volatile :: stage
    call c_f_pointer(transfer(address, c_null_ptr), stage)
    stage = 1
    do while (stage /= 2)
    end do
  end subroutine
end program
