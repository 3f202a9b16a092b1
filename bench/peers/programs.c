/* These peers are separate programs. Each gets the particles in a file, and times its own builds.
 */
#include "bench/workload.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    BUILDS = 5,
    NOT_INSTALLED = 127
};

/* Writes a LAMMPS data file that has no name. The peer reads it as /dev/fd/N. */
static FILE *write_data(const workload *s)
{
    FILE *file = tmpfile();
    if (!file)
        bench_fail("cannot make a temporary file for a peer");
    const cells_box box = workload_box(s);
    fprintf(file, "\n%lld atoms\n1 atom types\n", (long long)workload_count(s));
    for (int a = 0; a < 3; a++)
        fprintf(file, "%.17g %.17g %clo %chi\n", box.origin[a], box.origin[a] + box.vectors[a][a],
                'x' + a, 'x' + a);
    fprintf(file, "\nAtoms\n\n");
    for (int64_t i = 0; i < workload_count(s); i++) {
        double x[3];
        workload_position(s, s->x, i, x);
        fprintf(file, "%lld 1 %.17g %.17g %.17g\n", (long long)i + 1, x[0], x[1], x[2]);
    }
    fflush(file);
    return file;
}

/* Runs a command, and returns the seconds that it prints on a line "Neigh | SECONDS". */
static double seconds_from(const char *peer, const char *command, FILE *data)
{
    fprintf(stderr, "\rtiming %s...\033[K\r", peer);
    /* NOLINTNEXTLINE(bugprone-command-processor): the peers are other programs */
    FILE *output = popen(command, "r");
    double seconds = NAN;
    for (char line[512]; output && fgets(line, sizeof line, output);)
        if (strncmp(line, "Neigh ", 6) == 0 && strchr(line, '|'))
            seconds = strtod(strchr(line, '|') + 1, NULL);
    const int status = output ? pclose(output) : -1;
    fclose(data);
    if (isnan(seconds) && WEXITSTATUS(status) != NOT_INSTALLED)
        bench_fail("%s failed; it was run as: %s", peer, command);
    return seconds;
}

double lammps_time(const workload *s, double cutoff, bool half)
{
    FILE *data = write_data(s);
    char command[1024];
    /* A three-body potential asks for a full list. No force is computed. */
    snprintf(command, sizeof command,
             "OMP_NUM_THREADS=1 lmp -log none -nocite 2>&1 <<'END'\n"
             "read_data /dev/fd/%d\nmass 1 1\npair_style %s %g %s\npair_coeff * * %s\n"
             "pair_modify compute no\nneighbor 0 bin\nneigh_modify every 1 delay 0 check no\n"
             "run %d\nEND\n",
             fileno(data), half ? "zero" : "atm", cutoff, half ? "" : "1", half ? "" : "* 1",
             BUILDS);
    return 1e3 * seconds_from("LAMMPS", command, data) / BUILDS;
}

double vesin_time(const workload *s, double cutoff, bool half)
{
    FILE *data = write_data(s);
    char command[4096];
    snprintf(command, sizeof command, "python3 '%s/vesin_time.py' /dev/fd/%d %g %s", BENCH_PEERS,
             fileno(data), cutoff, half ? "half" : "full");
    return 1e3 * seconds_from("vesin", command, data);
}
