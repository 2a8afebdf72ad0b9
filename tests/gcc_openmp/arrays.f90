! Allocatable, pointer, dummy and optional arrays, and the Fortran forms of the routines.
module arrays
  use iso_c_binding
  use omp_lib
  implicit none
  type :: field
    integer :: n
    integer, pointer :: values(:)
  end type
contains
  subroutine check(condition, number)
    logical, intent(in) :: condition
    integer, intent(in) :: number
    if (.not. condition) error stop number
  end subroutine

  ! Its descriptor is a local variable, and lies at the same place at each call.
  subroutine enter(a)
    integer, target, intent(in) :: a(:)
    integer, pointer :: p(:)
    p => a
    !$omp target enter data map(to: p)
  end subroutine

  subroutine add_size(a)
    integer, target, intent(inout) :: a(:)
    integer, pointer :: p(:)
    p => a
    !$omp target
    p = p + size(p)
    !$omp end target
  end subroutine

  ! Its variables lie where that descriptor was.
  subroutine reuse_the_stack()
    integer :: local(400)
    local = 1
    !$omp target map(local)
    local = local + 1
    !$omp end target
    call check(all(local == 2), 1)
  end subroutine

  subroutine dummies(allocated_one, assumed, explicit, scalar, maybe)
    integer, allocatable, intent(inout) :: allocated_one(:, :)
    integer, intent(inout) :: assumed(:), explicit(3)
    integer, pointer, intent(in) :: scalar
    integer, optional, intent(inout) :: maybe(:)
    !$omp target map(to: assumed) map(explicit(2:3))
    allocated_one(lbound(allocated_one, 1), 2) = scalar
    assumed(1) = -1
    explicit(3) = explicit(2) + size(assumed)
    scalar = 0
    if (present(maybe)) maybe(1) = 8
    !$omp end target
  end subroutine

  subroutine members()
    type(field) :: f
    integer, target :: first(4), second(6)
    first = 1
    second = 2
    f%values => first
    !$omp target enter data map(to: f)
    !$omp target map(f%values)
    f%values = f%values + size(f%values)
    !$omp end target
    f%values => second
    !$omp target map(f%values)
    f%values = f%values + size(f%values)
    !$omp end target
    !$omp target exit data map(from: f)
    call check(all(first == 5) .and. all(second == 8) .and. associated(f%values, second), 2)
  end subroutine

  subroutine fill(a)
    integer, intent(out) :: a(:, :)
    !$omp target map(from: a)
    a = 7
    !$omp end target
  end subroutine

  subroutine increase_and_fetch(a)
    integer, intent(inout) :: a(:, :)
    !$omp target map(always, from: a)
    a = a + 1
    !$omp end target
  end subroutine

  subroutine fill_always(a)
    integer, intent(out) :: a(:, :)
    !$omp target map(always, from: a)
    a = 8
    !$omp end target
  end subroutine

  subroutine empty_and_with_gaps()
    type :: cell
      integer :: mass, other(2)
    end type
    type(cell), target :: cells(5)
    integer, target :: line(10), square(4, 4)
    integer, allocatable :: empty(:)
    integer, pointer :: p(:)
    integer :: step, count
    allocate (empty(5:1))
    line = 1
    do step = -4, 4, 8
      p => line(6 - step:6 + step:step)
      !$omp target map(from: count)
      p = p + 1
      count = size(p) + size(empty)
      !$omp end target
    end do
    call check(count == 3 .and. all(line == [1, 3, 1, 1, 1, 3, 1, 1, 1, 3]), 13)
    cells = cell(1, 2)
    p => cells%mass
    !$omp target map(from: p)
    do step = 1, 5
      p(step) = 9
    end do
    !$omp end target
    call check(all(cells%mass == 9) .and. all(cells%other(2) == 2), 14)
    square = 100
    call fill(square(2:3, 2:3))
    call check(sum(square) == 1228, 15)
    square = 200
    call fill_always(square(2:3, 2:3))
    call check(sum(square) == 2432, 16)
    !$omp target data map(to: square)
    square = 0
    call increase_and_fetch(square)
    !$omp end target data
    call check(sum(square) == 2448, 17)
  end subroutine

  subroutine routines()
    integer, allocatable, target :: a(:)
    integer :: number
    logical :: initial
    type(c_ptr) :: on_host
    allocate (a(8), source=0)
    on_host = c_loc(a)
    call omp_set_default_device(2_8)
    !$omp target data map(a) use_device_addr(a)
    call check(.not. c_associated(c_loc(a), on_host) .and. omp_target_is_present(on_host, 2) /= 0, 3)
    !$omp end target data
    !$omp target map(from: number, initial)
    number = omp_get_device_num()
    initial = omp_is_initial_device()
    !$omp end target
    call check(number == 2 .and. .not. initial .and. omp_is_initial_device(), 4)
    call check(all([omp_get_num_devices(), omp_get_initial_device(), omp_get_device_num()] == 4), 5)
    call check(omp_get_default_device() == 2, 6)
  end subroutine
end module

program main
  use arrays
  implicit none
  integer, allocatable :: a(:, :), unallocated(:), part(:)
  integer, target :: short(3), long(5), seven
  integer :: assumed(4), explicit(3)
  integer, pointer :: scalar
  logical :: is_allocated

  short = 0
  long = 0
  call enter(short)
  call enter(long)
  call reuse_the_stack()
  call add_size(short)
  call add_size(long)
  call check(all(short == 0), 7)
  !$omp target exit data map(from: short, long)
  call check(all(short == 3) .and. all(long == 5), 8)

  allocate (a(-2:2, 2), source=0)
  assumed = 0
  explicit = [1, 2, 3]
  seven = 7
  scalar => seven
  call dummies(a, assumed, explicit, scalar)
  call check(a(-2, 2) == 7 .and. assumed(1) == 0 .and. explicit(3) == 6 .and. seven == 0, 9)
  call dummies(a, assumed, explicit, scalar, short)
  call check(short(1) == 8, 10)

  allocate (part(100), source=0)
  !$omp target data map(part(41:50))
  !$omp target map(from: is_allocated)
  part(45) = 1
  is_allocated = allocated(unallocated)
  !$omp end target
  call check(part(45) == 0 .and. .not. is_allocated, 11)
  !$omp end target data
  call check(part(45) == 1, 12)

  call members()
  call empty_and_with_gaps()
  call routines()
  print '(a)', 'ok'
end program
