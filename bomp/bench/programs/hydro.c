/* A blast in a gas, on a Lagrangian mesh of quadrilaterals with the given number of zones a side.
 * Each time step is a predictor and a corrector: two dozen short loops over zones and nodes. The
 * scheme conserves energy to rounding, which is the check. */
#include "../../examples/example.h"

#define GAMMA 1.4
#define EACH(i, count) _Pragma("omp parallel for") for (int i = 0; i < count; i++)

typedef struct {
    double x, y;
} vector;

static int side, zones, nodes;
/* At nodes. */
static vector *position, *old_position, *velocity, *old_velocity, *mean_velocity, *force;
static double *node_mass;
/* In zones, whose corners are numbered anticlockwise. */
static vector (*normal)[4], (*corner_force)[4];
static double *area, *density, *energy, *old_energy, *pressure, *sound, *divergence, *viscosity;

static inline int node_of(int zone, int corner) {
    return zone + zone / side + (corner == 1 || corner == 2) + (corner >= 2) * (side + 1);
}

static inline double dot(vector a, vector b) { return a.x * b.x + a.y * b.y; }

static inline vector advanced(vector from, vector rate, double time) {
    return (vector){from.x + rate.x * time, from.y + rate.y * time};
}

static void find_forces(void) {
    EACH(z, zones) {
        area[z] = 0;
        for (int c = 0; c < 4; c++) {
            vector next = position[node_of(z, (c + 1) % 4)],
                   last = position[node_of(z, (c + 3) % 4)];
            normal[z][c] = (vector){(next.y - last.y) / 2, (last.x - next.x) / 2};
            area[z] += dot(normal[z][c], position[node_of(z, c)]) / 2;
        }
    }
    EACH(z, zones) { density[z] = 1 / area[z]; }
    EACH(z, zones) { pressure[z] = (GAMMA - 1) * density[z] * fmax(energy[z], 0); }
    EACH(z, zones) { sound[z] = sqrt(GAMMA * pressure[z] * area[z]); }
    EACH(z, zones) {
        divergence[z] = 0;
        for (int c = 0; c < 4; c++)
            divergence[z] += dot(normal[z][c], velocity[node_of(z, c)]) / area[z];
    }
    EACH(z, zones) {
        double jump = divergence[z] < 0 ? -divergence[z] * sqrt(area[z]) : 0;
        viscosity[z] = density[z] * jump * (jump + sound[z] / 2);
    }
    EACH(z, zones) {
        for (int c = 0; c < 4; c++)
            corner_force[z][c] = advanced((vector){0, 0}, normal[z][c], pressure[z] + viscosity[z]);
    }
    EACH(n, nodes) {
        int row = n / (side + 1), column = n % (side + 1);
        vector sum = {0, 0};
        for (int c = 0; c < 4; c++) {
            int i = row - (c >= 2), j = column - (c == 1 || c == 2);
            if (i >= 0 && i < side && j >= 0 && j < side)
                sum = advanced(sum, corner_force[i * side + j][c], 1);
        }
        force[n] = sum;
    }
    /* The walls. */
    EACH(i, side + 1) {
        force[i].y = force[side * (side + 1) + i].y = 0;
        force[i * (side + 1)].x = force[i * (side + 1) + side].x = 0;
    }
}

static void advance(double time) {
    find_forces();
    EACH(n, nodes) {
        velocity[n] = advanced(old_velocity[n], force[n], time / node_mass[n]);
        mean_velocity[n] = advanced(old_velocity[n], force[n], time / node_mass[n] / 2);
    }
    EACH(n, nodes) { position[n] = advanced(old_position[n], mean_velocity[n], time); }
    EACH(z, zones) {
        energy[z] = old_energy[z];
        for (int c = 0; c < 4; c++)
            energy[z] -= time * dot(corner_force[z][c], mean_velocity[node_of(z, c)]);
    }
}

static double total_energy(void) {
    double total = 0;
    for (int z = 0; z < zones; z++)
        total += energy[z];
    for (int n = 0; n < nodes; n++)
        total += node_mass[n] * dot(velocity[n], velocity[n]) / 2;
    return total;
}

int main(int argc, char **argv) {
    side = size_argument(argc, argv, 4, 8, 2000);
    zones = side * side, nodes = (side + 1) * (side + 1);
    vector **at_nodes[] = {&position,     &old_position,  &velocity,
                           &old_velocity, &mean_velocity, &force};
    double **in_zones[] = {&area,     &density, &energy,     &old_energy,
                           &pressure, &sound,   &divergence, &viscosity};
    for (int i = 0; i < 6; i++)
        *at_nodes[i] = zeroed(nodes, sizeof(vector));
    for (int i = 0; i < 8; i++)
        *in_zones[i] = zeroed(zones, sizeof(double));
    node_mass = zeroed(nodes, sizeof *node_mass);
    normal = zeroed(zones, sizeof *normal), corner_force = zeroed(zones, sizeof *corner_force);
    for (int n = 0; n < nodes; n++)
        position[n] = (vector){n % (side + 1), n / (side + 1)};
    for (int z = 0; z < zones; z++) {
        energy[z] =
            1 + 4 * exp(-40 * dot(position[node_of(z, 0)], position[node_of(z, 0)]) / zones);
        for (int c = 0; c < 4; c++)
            node_mass[node_of(z, c)] += 0.25;
    }
    int steps = 10 + 800000 / zones;
    double before = total_energy(), time = 0.01, start = start_clock();
    for (int step = 0; step < steps; step++) {
        EACH(n, nodes) { old_position[n] = position[n], old_velocity[n] = velocity[n]; }
        EACH(z, zones) { old_energy[z] = energy[z]; }
        advance(time / 2);
        advance(time);
        time = 10.0 * side / steps;
#pragma omp parallel for reduction(min : time)
        for (int z = 0; z < zones; z++)
            time = fmin(time, 0.2 * sqrt(area[z]) / sound[z]);
    }
    stop_clock(start);
    require(fabs(total_energy() / before - 1) < 1e-9, "conserving energy");
    printf("took %d steps on %d zones\n", steps, zones);
}
