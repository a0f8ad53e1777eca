/* Exports OpenMP's entry points. Kbuild lists them in exports.h, from the library itself.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#include <linux/export.h>
#include <linux/linkage.h>

#define BOMP_EXPORT(name)                                                                          \
    void name(void);                                                                               \
    EXPORT_SYMBOL_GPL(name);

#include "exports.h"
