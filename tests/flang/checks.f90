! Counts a program's checks, and prints those that fail.
module checks
  implicit none
  integer, private :: total = 0, failed = 0
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    total = total + 1
    if (holds) return
    failed = failed + 1
    print '(2a)', 'failed: ', what
  end subroutine

  subroutine finish()
    print '(i0, a, i0, a)', total, ' checks, ', failed, ' failed'
    if (failed > 0) stop 1
  end subroutine
end module
