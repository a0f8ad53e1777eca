/* Training by the installed LightGBM, on the given number of rows. */
#include "../../examples/example.h"
#include <LightGBM/c_api.h>

enum { FEATURES = 24, TREES = 25 };

#define CALL(call) ((call) == 0 ? (void)0 : require(0, LGBM_GetLastError()))

int main(int argc, char **argv) {
    int rows = size_argument(argc, argv, 1000, 1000, 10000000), is_finished, count;
    float(*data)[FEATURES] = zeroed(rows, sizeof *data), *labels = zeroed(rows, sizeof *labels);
    for (int row = 0; row < rows; row++) {
        for (int feature = 0; feature < FEATURES; feature++)
            data[row][feature] = scramble((uint64_t)row * FEATURES + feature) % 1000 / 1000.0;
        labels[row] = sin(6 * data[row][0]) * data[row][1] + fabs(data[row][2] - data[row][3]);
    }
    /* Left to itself, it would choose between two algorithms by timing them. */
    const char *settings = "objective=regression force_col_wise=true verbosity=-1";
    DatasetHandle set;
    BoosterHandle booster;
    double loss, start = start_clock();
    CALL(LGBM_DatasetCreateFromMat(data, C_API_DTYPE_FLOAT32, rows, FEATURES, 1, settings, NULL,
                                   &set));
    CALL(LGBM_DatasetSetField(set, "label", labels, rows, C_API_DTYPE_FLOAT32));
    CALL(LGBM_BoosterCreate(set, settings, &booster));
    for (int tree = 0; tree < TREES; tree++)
        CALL(LGBM_BoosterUpdateOneIter(booster, &is_finished));
    stop_clock(start);
    CALL(LGBM_BoosterGetEval(booster, 0, &count, &loss));
    require(count == 1 && loss < 0.03, "fitting the data");
    printf("grew %d trees on %d rows\n", TREES, rows);
}
