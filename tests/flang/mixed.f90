! One image with flang's code and clang's, each of which calls the other's.
module mixed_tests
  use checks
  use iso_c_binding
  implicit none
  interface
    subroutine count_threads_by_team(counts) bind(c)
      import
      !$omp declare target
      integer(c_int), intent(inout) :: counts(*)
    end subroutine
    subroutine run_clangs_kernel(order) bind(c)
      import
      integer(c_int), intent(inout) :: order(*)
    end subroutine
  end interface
contains
  subroutine list_in_order(order, next) bind(c)
    !$omp declare target
    integer(c_int), intent(inout) :: order(30), next
    integer :: i
    !$omp do ordered
    do i = 1, 30
      !$omp ordered
      next = next + 1
      order(next) = i
      !$omp end ordered
    end do
  end subroutine
end module

program mixed
  use mixed_tests
  implicit none
  integer(c_int) :: counts(5), order(30), i

  counts = 0
  !$omp target teams num_teams(5) thread_limit(3) map(counts)
  call count_threads_by_team(counts)
  !$omp end target teams
  call check(all(counts == 3 * 15), "clang's region in flang's teams")
  call run_clangs_kernel(order)
  call check(all(order == [(i, i = 1, 30)]), "flang's loop in clang's region")
  call finish()
end program
