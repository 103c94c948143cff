! An ordinary Fortran program, for two ranks, built once for each of MPI's three bindings.
#ifdef WITH_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUSES(name, n) type(MPI_Status) :: name(n)
#define STATUS(name) type(MPI_Status) :: name
#define TAG(name, i) name(i)%MPI_TAG
#else
#define HANDLE(kind) integer
#define STATUSES(name, n) integer :: name(MPI_STATUS_SIZE, n)
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG(name, i) name(MPI_TAG, i)
#endif

program client
#if defined(WITH_MPI_F08)
  use mpi_f08
#elif defined(WITH_USE_MPI)
  use mpi
#endif
  implicit none
#ifdef WITH_MPIF_H
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(3)
  STATUSES(statuses, 3)
  STATUS(status)
  integer :: rank, e, way, which, done, indices(3)
  integer, volatile :: mine(3), got(3), total(1), message(1)
  integer, parameter :: counts(2) = [1, 2], places(2) = [2, 0]
  double precision :: real_sum(1)
  logical :: flag, any_rank(1)

  call MPI_Init(e)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
  call MPI_Comm_rank(comm, rank, e)
  mine = [1, 2, 3] + 10 * rank

  call MPI_Iallgather(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm, requests(1), e)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  call check('iallgather', all(got(1:2) == [1, 11]) .and. requests(1) == MPI_REQUEST_NULL)
  got = mine
  call MPI_Ibcast(got, 3, MPI_INTEGER, 1, comm, requests(1), e)
  call MPI_Ireduce_scatter_block(mine, total, 1, MPI_INTEGER, MPI_SUM, comm, requests(2), e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  call check('ibcast, ireduce_scatter_block', all(got == [11, 12, 13]) .and. total(1) == 12 + 2 * rank)

  do way = 1, 9
    total = rank + way
    requests(1) = MPI_REQUEST_NULL
    call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, comm, requests(2), e)
    call MPI_Irecv(message, 1, MPI_INTEGER, 1 - rank, way, comm, requests(3), e)
    call MPI_Send(mine, 1, MPI_INTEGER, 1 - rank, way, comm, e)
    do while (requests(2) /= MPI_REQUEST_NULL .or. requests(3) /= MPI_REQUEST_NULL)
      call complete_some()
    end do
    call check('iallreduce', total(1) == 2 * way + 1 .and. message(1) == 11 - 10 * rank)
  end do

  call MPI_Barrier(comm, e)
  got = mine
  call MPI_Bcast(got, 3, MPI_INTEGER, 0, comm, e)
  call check('bcast', all(got == [1, 2, 3]))
  real_sum = 0.25d0 + rank
  call MPI_Allreduce(MPI_IN_PLACE, real_sum, 1, MPI_DOUBLE_PRECISION, MPI_SUM, comm, e)
  call check('allreduce in place', real_sum(1) == 1.5d0)
  call MPI_Allreduce(mine, got, 3, MPI_INTEGER, MPI_MAX, comm, e)
  call check('allreduce', all(got == [11, 12, 13]))
  any_rank = rank == 1
  call MPI_Allreduce(MPI_IN_PLACE, any_rank, 1, MPI_LOGICAL, MPI_LOR, comm, e)
  call check('allreduce by MPI', any_rank(1))
  call MPI_Reduce(mine, got, 3, MPI_INTEGER, MPI_SUM, 1, comm, e)
  call check('reduce', rank /= 1 .or. all(got == [12, 14, 16]))
  call MPI_Reduce_scatter_block(mine, got, 1, MPI_INTEGER, MPI_PROD, comm, e)
  call check('reduce_scatter_block', got(1) == 11 + 13 * rank)
  call MPI_Reduce_scatter(mine, got, counts, MPI_INTEGER, MPI_SUM, comm, e)
  call check('reduce_scatter', got(rank + 1) == 12 + 4 * rank)
  call MPI_Scan(mine, got, 3, MPI_INTEGER, MPI_SUM, comm, e)
  call check('scan', got(3) == 3 + 13 * rank)
  call MPI_Exscan(mine, got, 3, MPI_INTEGER, MPI_SUM, comm, e)
  call check('exscan', rank == 0 .or. all(got == [1, 2, 3]))
  call MPI_Allgather(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm, e)
  call check('allgather', all(got(1:2) == [1, 11]))
  call MPI_Allgatherv(mine, rank + 1, MPI_INTEGER, got, counts, places, MPI_INTEGER, comm, e)
  call check('allgatherv', all(got == [11, 12, 1]))
  call MPI_Gather(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 1, comm, e)
  call check('gather', rank /= 1 .or. all(got(1:2) == [1, 11]))
  call MPI_Gatherv(mine, rank + 1, MPI_INTEGER, got, counts, places, MPI_INTEGER, 1, comm, e)
  call check('gatherv', all(got == [11, 12, 1]))
  call MPI_Scatter(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, 0, comm, e)
  call check('scatter', got(1) == 1 + rank)
  call MPI_Scatterv(mine, counts, places, MPI_INTEGER, got, rank + 1, MPI_INTEGER, 1, comm, e)
  call check('scatterv', got(rank + 1) == 13 - rank)
  call MPI_Alltoall(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, comm, e)
  call check('alltoall', all(got(1:2) == [1, 11] + rank))
  call MPI_Alltoallv(mine, [1, 1], places, MPI_INTEGER, got, [1, 1], [1, 0], MPI_INTEGER, comm, e)
  call check('alltoallv', all(got(1:2) == [13, 3] - 2 * rank))

  call MPI_Comm_free(comm, e)
  call check('comm_free', comm == MPI_COMM_NULL)
#ifdef WITH_MPI_F08
  call MPI_Finalize()
#else
  call MPI_Finalize(e)
#endif

contains

  subroutine check(what, right)
    character(*), intent(in) :: what
    logical, intent(in) :: right
    if (right .and. e == MPI_SUCCESS) return
    print *, 'wrong: ', what, ', way ', way
    call MPI_Abort(MPI_COMM_WORLD, 1, e)
  end subroutine

  subroutine complete_some()
    which = merge(2, 3, requests(2) /= MPI_REQUEST_NULL)
    done = 0
    flag = .true.
    select case (way)
    case (1); call MPI_Wait(requests(which), status, e)
    case (2); call MPI_Test(requests(which), flag, status, e)
    case (3); call MPI_Waitall(3, requests, statuses, e)
    case (4); call MPI_Testall(3, requests, flag, statuses, e)
    case (5); call MPI_Waitany(3, requests, which, status, e)
    case (6); call MPI_Testany(3, requests, which, flag, status, e)
    case (7); call MPI_Waitsome(3, requests, done, indices, statuses, e)
    case (8); call MPI_Testsome(3, requests, done, indices, statuses, e)
    case (9)
      call MPI_Request_get_status(requests(which), flag, status, e)
      if (flag) call MPI_Wait(requests(which), status, e)
    end select
    if (done > 0) call check('indices', indices(done) >= 2 .and. (indices(done) == 3 .eqv. TAG(statuses, done) == way))
    if (flag .and. (way == 3 .or. way == 4)) call check('statuses', TAG(statuses, 3) == way)
    if (flag .and. way <= 6) call check('index', which >= 2 .and. requests(which) == MPI_REQUEST_NULL)
  end subroutine

end program
