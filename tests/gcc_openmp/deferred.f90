! A deferred region runs after the procedure that met it has returned, and its dummy array's bounds are gone.
module deferred
  implicit none
  integer :: order
contains
  subroutine add_one(a)
    integer, intent(inout) :: a(:, :)
    !$omp target nowait
    a = a + 1
    !$omp end target
  end subroutine

  subroutine double_in_order(a)
    integer, intent(inout) :: a(:)
    !$omp target nowait depend(inout: order)
    a = 2*a
    !$omp end target
  end subroutine

  ! A variable of the program's can look like a bound.
  subroutine add_late_value(a)
    integer, intent(inout) :: a(:)
    integer(8) :: late
    late = 0
    !$omp task shared(late) depend(inout: order)
    late = 10
    !$omp end task
    !$omp target nowait depend(inout: order) defaultmap(to: scalar)
    a = a + int(late)
    !$omp end target
    !$omp taskwait
  end subroutine

  recursive subroutine reuse_the_stack()
    integer(8), volatile :: local(2000)
    local = -77
  end subroutine
end module

program main
  use deferred
  implicit none
  integer :: square(4, 4), line(5)
  square = 0
  line = 1
  !$omp parallel num_threads(1)
  call add_one(square)
  call double_in_order(line)
  call reuse_the_stack()
  call double_in_order(line(2:3))
  call reuse_the_stack()
  call add_late_value(line)
  !$omp end parallel
  print '(i0, 5i3)', sum(square), line
end program
