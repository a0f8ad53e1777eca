/* Filters on a picture of the given width, by the installed ImageMagick. */
#include "../../examples/example.h"
#include <wand/MagickWand.h>

/* With fewer, Debian's build leaves some of the threads out. */
enum { ROWS = 8192 };

int main(int argc, char **argv) {
    int width = size_argument(argc, argv, 8, 64, 1024), points = width * ROWS;
    unsigned char *pixels = zeroed(points, 3);
    for (int i = 0; i < 3 * points; i++)
        pixels[i] = scramble(i) % 256;

    double mean, deviation, start = start_clock();
    MagickWandGenesis();
    MagickWand *wand = NewMagickWand();
    require(MagickConstituteImage(wand, width, ROWS, "RGB", CharPixel, pixels) &&
                MagickBlurImage(wand, 0, 2) && MagickFlipImage(wand) &&
                MagickResizeImage(wand, width / 2, ROWS, LanczosFilter, 1) &&
                MagickGetImageChannelMean(wand, RedChannel, &mean, &deviation),
            "filtering");
    stop_clock(start);
    /* The noise is smoothed away, and its mean is kept. */
    require(fabs(mean / QuantumRange - 0.5) < 0.05 && deviation / QuantumRange < 0.1,
            "the picture");
    printf("filtered %d points\n", points);
}
