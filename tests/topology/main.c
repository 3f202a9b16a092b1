#include "tests/support/support.h"
#include "tests/topology/suites.h"

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    return test_molecules() + test_queries() + test_ragged() + test_shear();
}
