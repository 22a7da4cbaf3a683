#include "merging_u.h"

#include "cases.h"

#include "batch_cases.h"
#include "bundle_cases.h"
#include "graph_cases.h"
