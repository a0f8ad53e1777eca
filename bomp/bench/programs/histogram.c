/* Boosted regression trees on the given number of rows. For each node of a tree, the threads build
 * a histogram of the gradients for each feature, and find its best split. Nodes get small quickly.
 */
#include "../../examples/example.h"

enum { FEATURES = 24, BINS = 64, DEPTH = 7, TREES = 30 };

static int rows, *order;
static uint8_t *bins[FEATURES];
static double *residual, *gathered;

struct split {
    double gain;
    int bin;
};

static struct split best_split(const uint8_t *bin_of, const int *members, int count, double total) {
    double sums[BINS] = {0}, sum = 0;
    int counts[BINS] = {0}, left = 0;
    for (int i = 0; i < count; i++)
        sums[bin_of[members[i]]] += gathered[i], counts[bin_of[members[i]]]++;
    struct split best = {0, 0};
    for (int bin = 0; bin < BINS; bin++) {
        sum += sums[bin], left += counts[bin];
        if (left == 0 || left == count)
            continue;
        double gain = sum * sum / left + (total - sum) * (total - sum) / (count - left);
        if (gain > best.gain)
            best = (struct split){gain, bin};
    }
    return best;
}

static void grow(int *members, int count, int depth) {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < count; i++)
        total += gathered[i] = residual[members[i]];
    struct split splits[FEATURES] = {{0, 0}};
    if (depth < DEPTH) {
#pragma omp parallel for schedule(dynamic)
        for (int feature = 0; feature < FEATURES; feature++)
            splits[feature] = best_split(bins[feature], members, count, total);
    }
    int best = 0, left = 0;
    for (int feature = 1; feature < FEATURES; feature++)
        best = splits[feature].gain > splits[best].gain ? feature : best;
    if (splits[best].gain == 0) {
#pragma omp parallel for
        for (int i = 0; i < count; i++)
            residual[members[i]] -= 0.3 * total / count;
        return;
    }
    for (int i = 0; i < count; i++) {
        int row = members[i];
        members[i] = members[left], members[left] = row;
        left += bins[best][row] <= splits[best].bin;
    }
    grow(members, left, depth + 1);
    grow(members + left, count - left, depth + 1);
}

static double loss(void) {
    double sum = 0;
    for (int row = 0; row < rows; row++)
        sum += residual[row] * residual[row];
    return sum;
}

int main(int argc, char **argv) {
    rows = size_argument(argc, argv, 100, 500, 10000000);
    order = zeroed(rows, sizeof *order);
    residual = zeroed(rows, sizeof *residual), gathered = zeroed(rows, sizeof *gathered);
    for (int feature = 0; feature < FEATURES; feature++) {
        bins[feature] = zeroed(rows, 1);
        for (int row = 0; row < rows; row++)
            bins[feature][row] = scramble((uint64_t)row * FEATURES + feature) % BINS;
    }
    for (int row = 0; row < rows; row++)
        residual[row] = sin(bins[0][row] / 9.0) * bins[1][row] + abs(bins[2][row] - bins[3][row]);

    double before = loss(), start = start_clock();
    for (int tree = 0; tree < TREES; tree++) {
#pragma omp parallel for
        for (int row = 0; row < rows; row++)
            order[row] = row;
        grow(order, rows, 0);
    }
    stop_clock(start);
    require(loss() < before / 50, "fitting the data");
    printf("grew %d trees on %d rows\n", TREES, rows);
}
