#include "binary/elf_image.h"
