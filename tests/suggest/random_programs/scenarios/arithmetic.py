"""Arithmetic between calls, which a bundle must do exactly as C does."""

from random_programs.grammar import RULES
from random_programs.scenario import Scenario

LARGE = ["-1", "n - 3", "200 + n", "70000", "-129", "0x80000000u", "0x1234567890LL", "~0ull"]

SCENARIOS = [
    Scenario(
        "conversions",
        calls="$result @echo($parameter x);",
        callee="$result @echo($parameter x) { record((long long)x); return ($result)x; }",
        body="""
            $result got = 0;
            long long out = 0;
            @echo(eid, &got, $large);
            $between held = got;
            $change
            $use
            note(held);
            note(out);""",
        choose={
            "result": ["int", "unsigned", "long", "int8_t", "uint8_t", "short", "uint64_t", "char"],
            "parameter": ["int", "unsigned", "long long", "int8_t", "uint16_t", "size_t"],
            "between": RULES["integer"],
            "large": LARGE,
            "change": ["", "", "held /= 2;", "held ^= 0x80;", "held >>= 1;", "held = ~held;"],
            "use": [
                "wide(eid, &out, held);",
                "wide(eid, &out, ($integer)held);",
                "wide(eid, &out, held + 1ull);",
                "if (held < $large) wide(eid, &out, got);",
                "if (held > -1) wide(eid, &out, sizeof held);",
                "@echo(eid, &got, held);\nnote(got);",
            ],
        },
    ),
    Scenario(
        "bool-and-enum",
        caller="enum @level { @LOW, @HIGH, @TOP = 7 };\ntypedef unsigned char @byte;",
        body="int got = 0;\nadd(eid, &got, n, $digit);\n$use",
        choose={
            "use": [
                "bool found = got;\nput(eid, 1, found);",
                "put(eid, 1, (bool)(got & 6));",
                "bool odd = false;\nodd |= got & 2;\nif (odd == 1) put(eid, 2, odd);",
                "enum @level level = (enum @level)(got & 1);\nif (level == @HIGH) put(eid, 3, 8);",
                "put(eid, @TOP, got > @HIGH);",
                "put(eid, 4, (@byte)(got * 100));",
                "struct { unsigned low : 2; } bits;\nbits.low = got;\nput(eid, 5, bits.low);",
            ]
        },
    ),
    Scenario(
        "division-and-shifts",
        body="""
            int got = 0;
            long long out = 0;
            get(eid, &got, $easy);
            $use
            note(out);""",
        choose={
            "use": [
                "if (got != 0) wide(eid, &out, 100 / got);",
                "if (n) wide(eid, &out, got % n);",
                "if (got > 1000) wide(eid, &out, 7 / (n - n));",
                "wide(eid, &out, n ? (got - 9) / n : -1);",
                "wide(eid, &out, (got - 9) / 2u);",
                "wide(eid, &out, (got - 9) >> (n & 3));",
                "wide(eid, &out, 0xF0000001u << (got & 31));",
                "wide(eid, &out, 1ull << (58 + n));",
                "if (got >= 0 && got < 31) wide(eid, &out, 1 << got);",
            ]
        },
    ),
    Scenario(
        "literals-and-floats",
        body="""
            int got = 0;
            long long out = 0;
            fresh(eid, &got);
            wide(eid, &out, $formula);
            note(out);""",
        choose={
            "formula": [
                *["got + 010", "got + 'a'", "got + '\\377'", "got - 0xFFFFFFFF", "got - 5u"],
                *["got - 2147483648", "got * 2.5", "(float)got / 3 * 10", "got + sizeof v"],
                *["got + sizeof 'a'", "- -got", "got - (n - 1)", "(b++, got)", "got + c++"],
                "got ? -1 : 1u",
            ]
        },
    ),
]
