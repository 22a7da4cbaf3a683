"""Stable codes. A number is never reused, and docs/diagnostics.md explains each."""

from enum import Enum, unique


@unique
class Code(Enum):
    # Reading
    CANNOT_READ = "E001"
    LIMIT_EXCEEDED = "E002"
    PREPROCESSOR_FAILED = "E003"
    SYNTAX = "E004"
    IMPORT_NOT_FOUND = "E005"
    IMPORT_CYCLE = "E006"

    # Declarations
    UNKNOWN_FUNCTION = "E101"
    DUPLICATE_NAME = "E102"
    BAD_TYPE = "E103"
    BAD_CONSTANT = "E104"
    BAD_ARRAY = "E105"
    UNKNOWN_ATTRIBUTE = "E106"
    MISPLACED_ATTRIBUTE = "E107"
    CONFLICTING_ATTRIBUTES = "E108"
    MISSING_DIRECTION = "E109"
    BAD_SIZE = "E110"
    BAD_STRING = "E111"
    BAD_DEEP_COPY = "E112"
    BAD_LENGTH = "E113"
    UNKNOWN_OPTION = "E114"

    # Marks
    BAD_MARK = "E201"
    CANNOT_MEMOIZE = "E202"
    BAD_INVALIDATION = "E203"
    CANNOT_DEFER = "E204"
    CANNOT_SPIN = "E205"
    CANNOT_BE_LAZY = "E206"
    BAD_PREFETCH = "E207"

    # Bundles
    BAD_CALLEE = "E301"
    MIXED_SIDES = "E302"
    RECURSION = "E303"
    BAD_ARGUMENT = "E304"
    OPAQUE_POINTER = "E305"
    ESCAPING_ADDRESS = "E306"
    BAD_RETURN = "E307"
    BAD_OPERAND = "E308"
    BAD_STATEMENT = "E309"
    BAD_LITERAL = "E310"

    # C that would not compile
    RESERVED_NAME = "E401"
    NAME_COLLISION = "E402"
    UNDEFINED_NAME = "E403"

    # Output
    NO_PUBLIC_ECALL = "E501"
    GENERATOR_FAILED = "E502"
    CANNOT_WRITE = "E503"
    BAD_FILE_NAME = "E504"
    CANNOT_FOLD = "E505"
    NO_RUST_BINDING = "E506"

    # Warnings
    KEY_BY_ADDRESS = "W001"
    SUSPICIOUS_SIZE = "W002"
    LOWERING_CHANGES_VALUE = "W003"
    GENERATOR_REPLACED = "W004"

    # Lints, which docs/lints.md explains
    UNSIZED_CHAR_POINTER = "W101"
    POINTER_TO_POINTER = "W102"
    SHALLOW_STRUCT = "W103"
    PADDED_STRUCT = "W104"
    SIGNED_SIZE = "W105"
    SHADOWED_IMPORT = "W106"
    USER_CHECK = "W107"
    UNKNOWN_WARNING = "W108"
    TCS_CONFIGURATION = "W109"
    THREAD_STATE = "W110"
    UNSIZED_BYTE_POINTER = "W111"
    UNUSED_LENGTH = "W112"
    UNEVEN_SIZE = "W113"
    UNBOUNDED_OCALL_BUFFER = "W114"

    @property
    def slug(self) -> str:
        return self.name.lower().replace("_", "-")
