! Each deferred construct runs when a mapped array has the place of its descriptor, bounds and hidden pointers.
module dead_frames
  implicit none
  integer, target :: line(5) = 0
contains
  subroutine on_dummy(a, is_offloaded)
    integer, intent(inout) :: a(:)
    logical, value :: is_offloaded
    !$omp target nowait if(is_offloaded)
    a = a + 1
    !$omp end target
  end subroutine

  recursive subroutine on_pointer(is_offloaded)
    logical, value :: is_offloaded
    integer, pointer :: p(:)
    p => line
    !$omp target nowait if(is_offloaded)
    p = p + 1
    !$omp end target
  end subroutine

  recursive subroutine enter_pointer()
    integer, pointer :: p(:)
    p => line
    !$omp target enter data map(to: p) nowait
  end subroutine

  subroutine on_explicit_shape(a, n)
    integer, value :: n
    integer, intent(inout) :: a(5)
    !$omp target nowait map(a(1:n))
    a(1:n) = a(1:n) + 1
    !$omp end target
  end subroutine

  ! Prints the sum of the line, and how many elements of the mapped array have been overwritten.
  recursive subroutine run_tasks()
    integer(8) :: local(2000)
    local = -77
    !$omp target data map(local)
    local = -55
    !$omp taskwait
    !$omp end target data
    print '(i0, 1x, i0)', sum(line), count(local /= -77)
  end subroutine

  ! Puts the frames well inside the array above.
  recursive subroutine meet(which)
    integer, value :: which
    integer(8), volatile :: padding(500)
    padding = 0
    select case (which)
    case (1)
      call on_dummy(line, .true.)
    case (2)
      call on_pointer(.true.)
    case (3)
      call on_explicit_shape(line, 5)
    case (4)
      call enter_pointer()
    case (5)
      call on_dummy(line, .false.)
    case (6)
      call on_pointer(.false.)
    end select
  end subroutine
end module

program main
  use dead_frames
  implicit none
  integer :: which
  !$omp parallel num_threads(1)
  do which = 1, 6
    call meet(which)
    call run_tasks()
  end do
  !$omp end parallel
end program
