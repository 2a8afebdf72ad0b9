! Fixed form, in which a directive for all of these names needs a second line.
      program scenes
      implicit none
      integer, save :: coefficients_of_the_first_term(1024) = 2
      integer, save :: coefficients_of_the_second_term(1024) = 3
      integer, save :: totals(1024) = 1
      integer :: step, i

! moves 16, 7, 4 with 1 change
! region begins
      do step = 1, 4
!$acc parallel loop copy(totals) copyin(coefficients_of_the_first_term)
!$acc& copyin(coefficients_of_the_second_term)
        do i = 1, 1024
          totals(i) = totals(i) * coefficients_of_the_first_term(i)
          totals(i) = totals(i) + coefficients_of_the_second_term(i)
        end do
      end do
! region ends
      print *, sum(totals)
      end program
