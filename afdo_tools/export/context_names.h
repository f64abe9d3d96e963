#include "export/context_text.h"
