"""Random C and C++ programs, which must print the same before and after `suggest --fix`.

    PYTHONPATH=tests:tests/suggest .venv/bin/python -m random_programs --programs 2000

A program is one function, in the host or in the enclave, that calls the other side. It mixes plain
statements with up to two scenarios, each of which tempts a rewrite to go wrong in one way. Building
is slow, so the programs of 50 successive seeds share a build, and each runs in its own process.

    flavours.py   what the programs of one build may use
    grammar.py    the plain statements, and how a template's holes are filled
    scenarios/    the hazards, by theme; scenario.py says how to write one
    programs.py   from a seed to a program's text
    project.py    from programs to the files of a build, with the shared code of support/
    compare.py    build, run, fix, and build and run again
    summary.py    the counts

BUNDLEGEN_UNDER_TEST names the program whose `suggest` runs, if it is not this checkout's.
After writing a scenario, run it with --only and --sanitizer: it must have no undefined behaviour.
"""
