! Parallel regions and worksharing loops in kernels.
module threads_tests
  use checks
  use omp_lib
  implicit none
  integer, parameter :: n = 1003
contains
  ! Holds a thread back, so that the others would overtake it if they could.
  subroutine delay(seconds)
    !$omp declare target
    real(8), value :: seconds
    real(8) :: start
    start = omp_get_wtime()
    do while (omp_get_wtime() < start + seconds)
    end do
  end subroutine

  subroutine add_one(values)
    !$omp declare target
    integer, intent(inout) :: values(n)
    integer :: i
    !$omp do
    do i = 1, n
      values(i) = values(i) + 1
    end do
  end subroutine

  subroutine clauses(three, never)
    integer, intent(in) :: three
    logical, intent(in) :: never
    integer :: owner(n), i, count, limit
    logical :: on_host

    !$omp target parallel do num_threads(three) map(from: owner)
    do i = 1, n
      owner(i) = omp_get_thread_num()
    end do
    call check(all(owner(:335) == 0) .and. all(owner(336:669) == 1) .and. all(owner(670:) == 2), 'a block each')

    !$omp target parallel num_threads(three) if(parallel: never) map(from: count, on_host)
    count = omp_get_num_threads()
    on_host = omp_is_initial_device()
    !$omp end target parallel
    call check(count == 1 .and. .not. on_host, 'if')

    !$omp target teams num_teams(1) thread_limit(3) map(from: count, limit)
    !$omp parallel num_threads(8)
    !$omp single
    count = omp_get_num_threads()
    limit = omp_get_thread_limit()
    !$omp end single
    !$omp end parallel
    !$omp end target teams
    call check(count == 3 .and. limit == 3, 'thread_limit')
    count = 0
    !$omp target teams distribute parallel do thread_limit(three - 2) reduction(max: count)
    do i = 1, n
      count = max(count, omp_get_num_threads())
    end do
    call check(count == 1, 'a thread_limit that is not a constant')
    call check(omp_get_thread_limit() > 3, 'the limit stays in the kernel')
  end subroutine

  subroutine barriers_and_order()
    integer :: a(n), b(n), i, next, last

    a = 0
    !$omp target parallel num_threads(3) map(a) map(from: b)
    !$omp do schedule(dynamic, 7)
    do i = 1, n
      if (i == 1) call delay(0.02d0)
      a(i) = i
    end do
    !$omp do schedule(guided)
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$omp end do nowait
    !$omp barrier
    call add_one(b)
    !$omp end target parallel
    call check(all(b == [(n + 2 - i, i = 1, n)]), 'a loop ends in a barrier')

    next = 0
    a = 0
    !$omp target parallel num_threads(3) map(a, next, last)
    !$omp do ordered lastprivate(last)
    do i = 1, n
      last = 2 * i
      if (mod(i, 2) == 0) cycle
      !$omp ordered
      next = next + 1
      a(next) = i
      !$omp end ordered
    end do
    !$omp do ordered schedule(static, 1)
    do i = 1, 9
      if (i == 1) call delay(0.02d0)
      !$omp ordered
      next = next + 1
      a(next) = -i
      !$omp end ordered
    end do
    !$omp end target parallel
    call check(all(a(:511) == [(i, i = 1, n, 2), (-i, i = 1, 9)]), 'ordered')
    call check(last == 2 * n, 'lastprivate')
  end subroutine

  subroutine bounds(zero)
    integer, intent(in) :: zero
    integer(8), parameter :: far = 2_8**40
    integer :: a(n), grid(7, 0:4), i, j
    integer(8) :: k, total

    a = 0
    !$omp target parallel do num_threads(3) map(a)
    do i = n, 1, -3
      a(i) = a(i) + 1
    end do
    call check(all(a(mod(n - 1, 3) + 1::3) == 1) .and. sum(a) == (n + 2) / 3, 'a negative step')
    !$omp target teams distribute parallel do map(a)
    do i = 1, zero
      a(i) = -1
    end do
    call check(all(a >= 0), 'no iterations')
    !$omp target parallel do num_threads(3) collapse(2) map(from: grid)
    do j = 0, 4
      do i = 1, 7
        grid(i, j) = i + 7 * j
      end do
    end do
    call check(all(reshape(grid, [35]) == [(i, i = 1, 35)]), 'collapse')

    total = 0
    !$omp target parallel do num_threads(3) reduction(+: total)
    do k = far + 1, far + 10
      total = total + k
    end do
    !$omp target teams distribute num_teams(3) reduction(+: total)
    do k = far + 1, far + 10
      total = total + k
    end do
    !$omp target teams distribute parallel do num_teams(3) reduction(+: total)
    do k = far + 1, far + 10
      total = total + k
    end do
    call check(total == 3 * (10 * far + 55), '64-bit counters')
  end subroutine

  ! Whether both iterations of a loop run at once: each waits for the other, up to a limit.
  logical function meets(arrived)
    !$omp declare target
    integer, intent(inout) :: arrived
    integer :: now
    real(8) :: start
    !$omp atomic
    arrived = arrived + 1
    start = omp_get_wtime()
    do
      !$omp atomic read
      now = arrived
      meets = now == 2
      if (meets .or. omp_get_wtime() > start + 30) return
    end do
  end function

  subroutine in_parallel()
    integer :: arrived, i
    logical :: met(2)

    if (omp_get_num_procs() < 2) return
    arrived = 0
    !$omp target teams distribute map(arrived, met)
    do i = 1, 2
      met(i) = meets(arrived)
    end do
    call check(all(met), 'teams run at once')
    arrived = 0
    !$omp target teams distribute parallel do map(arrived, met)
    do i = 1, 2
      met(i) = meets(arrived)
    end do
    call check(all(met), 'threads run at once')
    arrived = 0
    !$omp target teams distribute parallel do map(arrived, met) nowait
    do i = 1, 2
      met(i) = meets(arrived)
    end do
    !$omp taskwait
    call check(all(met), 'so they do with nowait')
  end subroutine

  ! The kernel's loop must not be shared with the host's threads.
  subroutine from_host_threads()
    integer :: a(n, 0:1), i, own, total(0:1), part

    a = 0
    !$omp parallel num_threads(2) private(own, part)
    own = omp_get_thread_num()
    !$omp target map(a(:, own:own))
    call add_one(a(:, own))
    !$omp end target
    part = 0
    if (own == 1) then
      !$omp target teams distribute reduction(+: part)
      do i = 1, n
        part = part + omp_get_num_threads()
      end do
    end if
    total(own) = part
    !$omp end parallel
    call check(all(a == 1) .and. all(total == [0, n]), 'kernels in a parallel region')
  end subroutine
end module

program threads
  use threads_tests
  implicit none
  call in_parallel()
  call clauses(3, .false.)
  call barriers_and_order()
  call bounds(0)
  call from_host_threads()
  call finish()
end program
