! Sections that go beyond the host's data. The first argument names the scene, and a second one mends it.
module fields
  implicit none
  integer, parameter :: n = 100
  real(8) :: table(n) = 0
  real(8), allocatable :: grid(:, :)
contains
  subroutine send(values, count)
    integer, intent(in) :: count
    real(8) :: values(count)
    !$acc data copyin(values) ! send
    !$acc end data
  end subroutine

  subroutine send_shaped(values)
    real(8) :: values(:, :)
    !$acc data copyin(values)
    !$acc end data
  end subroutine

  subroutine on_stack(count)
    integer, intent(in) :: count
    real(8) :: work(n)
    work = 0
    !$acc data copyin(work(1:count)) ! local
    !$acc end data
  end subroutine

  subroutine innocent()
    real(8) :: head(n), tail(n), whole(2 * n), half(n), automatic(size(grid, 1), 2)
    real(8), target :: matrix(10, 10)
    real(8), pointer :: part(:, :)
    common /both/ head, tail
    equivalence (whole, half)
    whole = 0
    matrix = 0
    automatic = 0
    call send(head, 2 * n)
    call send(half, 2 * n)
    call send(grid(1, 2), n)
    call send(table + 1, n)
    call send_shaped(automatic)
    call send_shaped(grid(:, 2:2))
    part => matrix(:, 9:10)
    !$acc data copyin(grid, part)
    !$acc end data
  end subroutine
end module

program bounds
  use fields
  implicit none
  character(16) :: scene
  integer :: extra
  call get_command_argument(1, scene)
  extra = merge(1, 0, command_argument_count() == 1)
  allocate (grid(n, 2), source=0d0)
  select case (scene)
  case ('heap')
    call send(grid, 2 * n + extra)
  case ('global')
    call send(table, n + extra)
  case ('local')
    call on_stack(n + extra)
  case ('gaps')
    call send_shaped(grid(1 + extra:, :))
  case default
    call innocent()
  end select
  print '(a)', 'right'
end program
