! Leagues of teams, and reductions over them.
module teams_tests
  use checks
  use omp_lib
  implicit none
  integer, parameter :: n = 1003
contains
  subroutine numbers(five)
    integer, intent(in) :: five
    integer :: seen(0:7), in_task(0:7), team(n), thread(n), i

    seen = 0
    !$omp target teams num_teams(five) map(seen)
    seen(omp_get_team_num()) = seen(omp_get_team_num()) + omp_get_num_teams()
    !$omp end target teams
    call check(all(seen == [5, 5, 5, 5, 5, 0, 0, 0]), 'each team runs once')

    !$omp target teams distribute num_teams(five) map(from: team)
    do i = 1, n
      team(i) = omp_get_team_num()
    end do
    call check(all([(count(team == i), i = 0, 4)] == [201, 201, 201, 200, 200]), 'distribute')

    !$omp target teams distribute parallel do num_teams(five) num_threads(3) map(from: team, thread)
    do i = 1, n
      team(i) = omp_get_team_num()
      thread(i) = omp_get_thread_num()
    end do
    call check(all([(count(3 * team + thread == i), i = 0, 14)] >= 66), 'each thread of each team has a share')

    !$omp target teams distribute dist_schedule(static, 2) map(from: team, thread)
    do i = 1, n
      team(i) = omp_get_team_num()
      thread(i) = omp_get_num_teams()
    end do
    call check(all(team == [(mod(shiftr(i - 1, 1), thread(1)), i = 1, n)]), 'dist_schedule without num_teams')

    in_task = 0
    !$omp target teams num_teams(five) thread_limit(3) map(in_task)
    !$omp parallel num_threads(3)
    !$omp master
    do i = 1, 200
      !$omp task
      !$omp atomic
      in_task(omp_get_team_num()) = in_task(omp_get_team_num()) + 1
      !$omp end task
    end do
    !$omp end master
    !$omp end parallel
    !$omp end target teams
    call check(all(in_task(:4) == 200), 'a task knows its team')

    !$omp target map(seen)
    seen(:1) = [omp_get_team_num(), omp_get_num_teams()]
    !$omp end target
    call check(all(seen(:1) == [0, 1]), 'no teams construct')
  end subroutine

  ! Teams that combined their results at once would lose some.
  integer function slow_sum(a, b)
    !$omp declare target
    integer, value :: a, b
    real(8) :: start
    start = omp_get_wtime()
    do while (omp_get_wtime() < start + 0.02d0)
    end do
    slow_sum = a + b
  end function

  subroutine reductions()
    integer :: i, j, total, inner, bins(4000), largest
    real(8) :: sum_of_halves
    real(8), allocatable :: sums(:)
    complex(8) :: z
    logical :: all_hold
    !$omp declare reduction(slowly: integer: omp_out = slow_sum(omp_out, omp_in)) initializer(omp_priv = 0)

    total = 7
    !$omp target teams num_teams(5) reduction(+: total)
    total = total + omp_get_team_num() + 1
    !$omp end target teams
    call check(total == 22, 'teams')

    total = 0
    !$omp target teams distribute num_teams(6) reduction(slowly: total)
    do i = 1, 6
      total = total + 1
    end do
    !$omp target teams distribute parallel do num_teams(6) reduction(slowly: total)
    do i = 1, 6
      total = total + 10
    end do
    call check(total == 66, 'one team combines at a time')

    sum_of_halves = 1
    largest = 0
    z = 0
    all_hold = .true.
    !$omp target teams distribute parallel do num_teams(3) num_threads(3) &
    !$omp reduction(+: sum_of_halves, z) reduction(max: largest) reduction(.and.: all_hold)
    do i = 1, n
      sum_of_halves = sum_of_halves + 0.5d0
      z = z + cmplx(1, -2, 8)
      largest = max(largest, mod(i, 700))
      all_hold = all_hold .and. i /= 900
    end do
    call check(nint(2 * sum_of_halves) == n + 2 .and. largest == 699 .and. .not. all_hold, 'several operators')
    call check(nint(real(z)) == n .and. nint(aimag(z)) == -2 * n, 'complex')

    bins = 1
    !$omp target teams distribute parallel do num_teams(20) reduction(+: bins)
    do i = 0, 7999
      bins(mod(i, 4000) + 1) = bins(mod(i, 4000) + 1) + 1
    end do
    call check(all(bins == 3), 'an array over threads and teams')
    !$omp target teams distribute num_teams(20) reduction(+: bins)
    do i = 0, 7999
      bins(mod(i, 4000) + 1) = bins(mod(i, 4000) + 1) + 1
    end do
    call check(all(bins == 5), 'an array over teams')

    allocate(sums(3), source=0d0)
    !$omp target teams distribute parallel do num_teams(3) reduction(+: sums)
    do i = 1, n
      sums = sums + [1, 2, 3]
    end do
    call check(all(nint(sums) == [n, 2 * n, 3 * n]), 'an allocatable')

    total = 0
    !$omp target teams distribute num_teams(3) private(inner) reduction(+: total)
    do i = 1, 10
      inner = 0
      !$omp parallel do reduction(+: inner)
      do j = 1, n
        inner = inner + i
      end do
      total = total + inner
    end do
    call check(total == 55 * n, 'a parallel loop in a distributed one')
  end subroutine
end module

program teams
  use teams_tests
  implicit none
  call numbers(5)
  call reductions()
  call finish()
end program
