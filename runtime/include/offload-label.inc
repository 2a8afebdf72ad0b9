! Names a buffer for tools; see offload-label.h. Blanks at the end of a text are ignored.
! To link on another runtime, add offload-label-fortran.c to the program.
interface
  ! For a contiguous array.
  subroutine offload_label(array, bytes, text)
    use, intrinsic :: iso_c_binding, only: c_size_t
    type(*) :: array(*)
    integer(c_size_t), intent(in) :: bytes
    character(*), intent(in) :: text
  end subroutine

  ! For device memory, or anything else that has a C address.
  subroutine offload_label_address(start, bytes, text)
    use, intrinsic :: iso_c_binding, only: c_ptr, c_size_t
    type(c_ptr), intent(in) :: start
    integer(c_size_t), intent(in) :: bytes
    character(*), intent(in) :: text
  end subroutine
end interface
