#include "export/writers.h"
