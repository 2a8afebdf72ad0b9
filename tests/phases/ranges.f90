! An OpenACC program that calls the vendors' libraries, and pauses around its second kernel.
program ranges
  use iso_c_binding
  implicit none
  interface
    subroutine push(text) bind(c, name='nvtxRangePushA')
      import
      character(kind=c_char) :: text(*)
    end subroutine
    subroutine pop() bind(c, name='nvtxRangePop')
    end subroutine
    subroutine hide(thread) bind(c, name='roctxProfilerPause')
      import
      integer(c_int64_t), value :: thread
    end subroutine
    subroutine resume(thread) bind(c, name='roctxProfilerResume')
      import
      integer(c_int64_t), value :: thread
    end subroutine
  end interface
  character(len=20) :: padded = 'sweep'
  integer :: cells(8), i, step

  do step = 1, 3
    if (step == 2) call hide(0_c_int64_t)
    call push(padded//c_null_char)
    !$acc parallel loop copyout(cells)
    do i = 1, 8
      cells(i) = i
    end do
    call pop()
    if (step == 2) call resume(0_c_int64_t)
  end do
end program
