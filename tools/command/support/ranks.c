#include "tools/command/support/ranks.h"

#include <sched.h>
#include <stdlib.h>
#ifdef HAVE_MPI
#include <mpi.h>
#endif

#include "tools/command/support/errors.h"

/* Global, like MPI_COMM_WORLD. */
static struct {
    int rank, count, threads;
    bool broken; /* a rank has left */
} team = {.count = 1};

int rank_count(void) { return team.count; }

bool is_first_rank(void) { return team.rank == 0; }

int threads_of_rank(void) { return team.threads; }

share share_of(int64_t count, int64_t least) {
    int64_t most = count < least ? 1 : count / least;
    int64_t takers = most < team.count ? most : team.count;
    if (team.rank >= takers)
        return (share){count, 0};
    int64_t start = count * team.rank / takers;
    return (share){start, count * (team.rank + 1) / takers - start};
}

/* The environment variables that launchers set. Slurm's comes after those of mpirun, which may
 * start its daemons with srun. SLURM_NTASKS would not do, since a batch script has it without
 * srun. */
static const struct launcher {
    const char *variable;
    bool is_count; /* otherwise it only shows that there is a launcher, and MPI knows the count */
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", true}, /* Open MPI */
    {"PMI_SIZE", true},             /* MPICH */
    {"PMI_PORT", false},            /* MPICH with -pmi-port */
    {"SLURM_STEP_NUM_TASKS", true}, /* srun */
    {"PMIX_RANK", false},           /* any other that speaks PMIx */
};

/* The launcher that may have started other ranks beside this one, or NULL. */
static const struct launcher *find_launcher(void) {
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *text = getenv(launchers[i].variable);
        if (text)
            return launchers[i].is_count && strtol(text, NULL, 10) < 2 ? NULL : &launchers[i];
    }
    return NULL;
}

/* Processes that cannot communicate would each train alone, and all save to one file. Every rank
 * prints the error, since it cannot know whether another will. */
static bool refuse_launch(const char *cause) {
    const struct launcher *by = find_launcher();
    return fail("started as %s ranks, but %s. To train alone, unset %s",
                by->is_count ? getenv(by->variable) : "one of several", cause, by->variable);
}

#ifdef HAVE_MPI

/* MPI counts in ints. Its calls need no check: one that fails ends the job. */
enum { LARGEST_MESSAGE = 1 << 30 };

/* ---- Exchanges --------------------------------------------------------------------------- */

static void print_held_error(void) {
    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(host, &length);
    fail("rank %d, on %s: %s", team.rank, host, release_errors());
}

/* Runs before every collective operation, so that no rank waits for one that has left. Returns
 * whether all ranks are still there, and replaces `value` by its maximum over the ranks. */
static bool call_roll(bool leaving, bool failed, int *value) {
    enum { LEAVING, FIRST_FAILED, VALUE, ANSWERS };
    int answers[ANSWERS] = {leaving, failed ? team.count - team.rank : 0, *value};
    if (team.broken)
        return false;
    MPI_Allreduce(MPI_IN_PLACE, answers, ANSWERS, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (answers[FIRST_FAILED] == team.count - team.rank && !is_first_rank())
        print_held_error();
    *value = answers[VALUE];
    team.broken = answers[LEAVING];
    return !team.broken;
}

bool ranks_largest(int *value) { return team.count == 1 || call_roll(false, false, value); }

static int piece_of(size_t left) { return left < LARGEST_MESSAGE ? (int)left : LARGEST_MESSAGE; }

bool ranks_sum(float *values, size_t count) {
    bool ok = ranks_largest(&(int){0});
    for (size_t at = 0; ok && team.count > 1 && at < count; at += LARGEST_MESSAGE)
        MPI_Allreduce(MPI_IN_PLACE, values + at, piece_of(count - at), MPI_FLOAT, MPI_SUM,
                      MPI_COMM_WORLD);
    return ok;
}

bool ranks_copy_first(void *data, size_t size) {
    bool ok = ranks_largest(&(int){0});
    for (size_t at = 0; ok && team.count > 1 && at < size; at += LARGEST_MESSAGE)
        MPI_Bcast((char *)data + at, piece_of(size - at), MPI_BYTE, 0, MPI_COMM_WORLD);
    return ok;
}

/* ---- Joining and leaving ----------------------------------------------------------------- */

/* The most ranks that may run on any one of this rank's CPUs. The launcher may have bound each to
 * a core, several to a socket, or none. */
static int count_sharing_ranks(void) {
    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    int users[CPU_SETSIZE], most = 1;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        users[cpu] = CPU_ISSET(cpu, &own);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
    MPI_Comm_free(&machine);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        most = CPU_ISSET(cpu, &own) && users[cpu] > most ? users[cpu] : most;
    return most;
}

static int choose_threads(int sharing_ranks) {
    const char *asked = getenv("WENGERT_THREADS");
    if (asked && *asked)
        return 0;
    wgt_tape *tape = wgt_tape_new(NULL);
    int threads = wgt_tape_threads(tape) / sharing_ranks;
    wgt_tape_free(tape);
    return threads > 1 ? threads : 1;
}

bool ranks_join(void) {
    if (!find_launcher())
        return true;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &team.count);
    if (team.count == 1) {
        MPI_Finalize();
        return refuse_launch(
            "the MPI that this wengert was built with sees only one; use that MPI's "
            "mpirun, or give srun the --mpi that suits it");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    team.threads = choose_threads(count_sharing_ranks());
    if (is_first_rank())
        return true;
    hold_errors();
    return freopen("/dev/null", "w", stdout) || fail("cannot open /dev/null");
}

int ranks_leave(int status) {
    if (team.count == 1)
        return status;
    call_roll(true, status == EXIT_FAILURE || status == EXIT_USAGE, &(int){0});
    /* The launcher kills all ranks when one fails, so none may exit before the error is printed. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}

#else

bool ranks_join(void) {
    return !find_launcher() ||
           refuse_launch("this wengert was built without MPI; build it with -Dmpi=enabled");
}

int ranks_leave(int status) { return status; }

bool ranks_sum(float *values, size_t count) {
    (void)values, (void)count;
    return true;
}

bool ranks_copy_first(void *data, size_t size) {
    (void)data, (void)size;
    return true;
}

bool ranks_largest(int *value) {
    (void)value;
    return true;
}

#endif
