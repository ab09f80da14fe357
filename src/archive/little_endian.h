#include "base/little_endian.h"
