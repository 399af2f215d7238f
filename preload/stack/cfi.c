#include "preload/stack/cfi.h"

#include <link.h>
#include <string.h>

#include "common/array.h"
#include "preload/system/hash.h"

/* DWARF's numbers for the registers. */
#ifdef __aarch64__
#define SP 31
#define FP 29
#else
#define SP 7
#define FP 6
#endif

enum {
    REMEMBERED_RULES = 1 << 13,
    DEEPEST_STATE = 8,
    FORMAT = 0x0f, /* of an encoded pointer */
    RELATIVE_TO_ITSELF = 0x10,
    FOUR_BYTES_FROM_HEADER = 0x3b
};

/* ---- Reading ---- */

struct cursor {
    const uint8_t *at, *end; /* past the end, everything reads as 0 */
};

static uint64_t take_bytes(struct cursor *in, size_t size)
{
    uint64_t value = 0;

    if (size <= (size_t)(in->end - in->at))
        memcpy(&value, in->at, size);
    in->at += TC_MIN(size, (size_t)(in->end - in->at));
    return value;
}

static int64_t take_leb(struct cursor *in, bool is_signed)
{
    uint64_t value = 0, byte;
    unsigned shift = 0;

    do {
        byte = take_bytes(in, 1);
        value |= (byte & 127) << shift;
        shift += 7;
    } while (byte & 128 && shift < 63);
    return (int64_t)(is_signed && byte & 64 ? value | UINT64_MAX << shift : value);
}

static struct cursor take_block(struct cursor *in, uint64_t size)
{
    struct cursor block = {in->at, in->at + TC_MIN(size, (size_t)(in->end - in->at))};

    in->at = block.end;
    return block;
}

static struct cursor take_sized_block(struct cursor *in)
{
    return take_block(in, (uint64_t)take_leb(in, false));
}

static uintptr_t take_pointer(struct cursor *in, unsigned encoding)
{
    uintptr_t base = (encoding & 0x70) == RELATIVE_TO_ITSELF ? (uintptr_t)in->at : 0;

    switch (encoding & FORMAT) {
    case 0x01:
    case 0x09:
        return base + (uintptr_t)take_leb(in, encoding & 8);
    case 0x02:
        return base + take_bytes(in, 2);
    case 0x03:
        return base + take_bytes(in, 4);
    case 0x0a:
        return base + (uintptr_t)(int16_t)take_bytes(in, 2);
    case 0x0b:
        return base + (uintptr_t)(int32_t)take_bytes(in, 4);
    default:
        return base + take_bytes(in, 8);
    }
}

/* From the address to the end of the segment that holds it, with these permissions; or empty. */
static struct cursor segment_from(const struct dl_phdr_info *module, uintptr_t address,
                                  unsigned flags)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t offset = address - module->dlpi_addr - segment->p_vaddr;
        const uint8_t *at = (const uint8_t *)address; // NOLINT(performance-no-int-to-ptr)

        if (segment->p_type == PT_LOAD && offset < segment->p_memsz && segment->p_flags & flags)
            return (struct cursor){at, at + (segment->p_memsz - offset)};
    }
    return (struct cursor){0};
}

static struct cursor entry_at(const struct dl_phdr_info *module, uintptr_t address)
{
    struct cursor in = segment_from(module, address, PF_R);

    return take_block(&in, take_bytes(&in, 4));
}

/* ---- Finding a function's entry ---- */

static uintptr_t table_word(uintptr_t header, const uint8_t *table, size_t index)
{
    int32_t offset;

    memcpy(&offset, table + 4 * index, sizeof offset);
    return header + (uintptr_t)offset;
}

static struct cursor search_table(const struct dl_phdr_info *module, uintptr_t header,
                                  uintptr_t address)
{
    struct cursor in = segment_from(module, header, PF_R);
    uint64_t encodings = take_bytes(&in, 4);

    take_pointer(&in, encodings >> 8 & 255);
    size_t low = 0, count = take_pointer(&in, encodings >> 16 & 255);
    if (encodings >> 24 != FOUR_BYTES_FROM_HEADER || count == 0 ||
        count > (size_t)(in.end - in.at) / 8)
        return (struct cursor){0};
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;

        *(table_word(header, in.at, 2 * middle) <= address ? &low : &high) = middle;
    }
    return entry_at(module, table_word(header, in.at, 2 * low + 1));
}

/* What the entries of many functions share. */
struct common_entry {
    int64_t code_unit, data_unit, return_register;
    unsigned pointer_encoding;
    bool has_sizes;
    struct cursor program;
};

static struct common_entry read_common_entry(struct cursor in)
{
    struct common_entry common = {0};

    take_bytes(&in, 5); /* its mark and its version */
    struct cursor letters = in;
    while (take_bytes(&in, 1) != 0) {
    }
    common.code_unit = take_leb(&in, false);
    common.data_unit = take_leb(&in, true);
    common.return_register = take_leb(&in, false);
    common.has_sizes = take_bytes(&letters, 1) == 'z';

    struct cursor data = common.has_sizes ? take_sized_block(&in) : (struct cursor){0};
    for (uint64_t letter; common.has_sizes && (letter = take_bytes(&letters, 1)) != 0;) {
        if (letter == 'R')
            common.pointer_encoding = (unsigned)take_bytes(&data, 1);
        else if (letter == 'P')
            take_pointer(&data, (unsigned)take_bytes(&data, 1));
        else if (letter == 'L')
            take_bytes(&data, 1);
    }
    common.program = in;
    return common;
}

/* ---- Running its program ---- */

enum instruction {
    NOP,
    SET_LOCATION,
    ADVANCE_1,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEFINE_BASE,
    DEFINE_BASE_REGISTER,
    DEFINE_BASE_OFFSET,
    DEFINE_BASE_EXPRESSION,
    EXPRESSION,
    OFFSET_SIGNED,
    DEFINE_BASE_SIGNED,
    DEFINE_BASE_OFFSET_SIGNED,
    TOGGLE_SIGNING = 0x2d,
    ARGUMENTS_SIZE = 0x2e,
    /* These hold an operand in their low six bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0
};

struct machine {
    const struct common_entry *common;
    struct tc_frame_rule rule, initial, remembered[DEEPEST_STATE];
    size_t depth;
    uintptr_t location;
};

static void set_saved(struct machine *machine, int64_t number, int64_t offset)
{
    int16_t place = offset == (int16_t)offset ? (int16_t)offset : TC_REGISTER_LOST;

    if (number == machine->common->return_register)
        machine->rule.return_address = place;
    else if (number == FP)
        machine->rule.frame_pointer = place;
}

static void restore(struct machine *machine, int64_t number)
{
    set_saved(machine, number,
              number == FP ? machine->initial.frame_pointer : machine->initial.return_address);
}

static uint8_t base_in(int64_t number)
{
    return number == SP ? TC_BASE_SP : number == FP ? TC_BASE_FP : TC_BASE_UNKNOWN;
}

/* Only the one that compilers write to realign a stack: load from the frame pointer plus this. */
static void define_base_by(struct tc_frame_rule *rule, struct cursor expression)
{
    enum {
        LOAD = 0x06,
        FIRST_REGISTER = 0x70
    };
    bool is_from_fp = take_bytes(&expression, 1) == FIRST_REGISTER + FP;

    rule->size = (int32_t)take_leb(&expression, true);
    rule->base =
        is_from_fp && take_bytes(&expression, 1) == LOAD ? TC_BASE_SAVED_SP : TC_BASE_UNKNOWN;
}

static bool run_on_register(struct machine *machine, unsigned instruction, struct cursor *in)
{
    int64_t number = take_leb(in, false), unit = machine->common->data_unit;

    switch (instruction) {
    case OFFSET_EXTENDED:
    case OFFSET_SIGNED:
        set_saved(machine, number, take_leb(in, instruction == OFFSET_SIGNED) * unit);
        return true;
    case RESTORE_EXTENDED:
        restore(machine, number);
        return true;
    case SAME_VALUE:
        set_saved(machine, number, 0);
        return true;
    case IN_REGISTER:
        take_leb(in, false);
        break;
    case EXPRESSION:
        take_sized_block(in);
        break;
    case UNDEFINED:
        break;
    case DEFINE_BASE:
    case DEFINE_BASE_SIGNED:
        machine->rule.size =
            (int32_t)(instruction == DEFINE_BASE ? take_leb(in, false) : take_leb(in, true) * unit);
        /* fall through */
    case DEFINE_BASE_REGISTER:
        machine->rule.base = base_in(number);
        return true;
    default:
        return false;
    }
    set_saved(machine, number, TC_REGISTER_LOST);
    return true;
}

static bool run_instruction(struct machine *machine, struct cursor *in)
{
    const struct common_entry *common = machine->common;
    unsigned byte = (unsigned)take_bytes(in, 1), operand = byte & 63;
    unsigned instruction = byte >= ADVANCE ? byte - operand : byte;

    switch (instruction) {
    case NOP:
    case TOGGLE_SIGNING:
        return true;
    case ARGUMENTS_SIZE:
        take_leb(in, false);
        return true;
    case SET_LOCATION:
        machine->location = take_pointer(in, common->pointer_encoding);
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        operand = (unsigned)take_bytes(in, (size_t)1 << (instruction - ADVANCE_1));
        /* fall through */
    case ADVANCE:
        machine->location += operand * (uintptr_t)common->code_unit;
        return true;
    case OFFSET:
        set_saved(machine, operand, take_leb(in, false) * common->data_unit);
        return true;
    case RESTORE:
        restore(machine, operand);
        return true;
    case REMEMBER_STATE:
        machine->remembered[machine->depth % DEEPEST_STATE] = machine->rule;
        return machine->depth++ < DEEPEST_STATE;
    case RESTORE_STATE:
        machine->rule = machine->remembered[--machine->depth % DEEPEST_STATE];
        return machine->depth < DEEPEST_STATE;
    case DEFINE_BASE_OFFSET:
        machine->rule.size = (int32_t)take_leb(in, false);
        return true;
    case DEFINE_BASE_OFFSET_SIGNED:
        machine->rule.size = (int32_t)(take_leb(in, true) * common->data_unit);
        return true;
    case DEFINE_BASE_EXPRESSION:
        define_base_by(&machine->rule, take_sized_block(in));
        return true;
    default:
        return run_on_register(machine, instruction, in);
    }
}

static bool run_until(struct machine *machine, struct cursor program, uintptr_t address)
{
    while (program.at < program.end && machine->location <= address)
        if (!run_instruction(machine, &program))
            return false;
    return true;
}

static struct tc_frame_rule rule_from(const struct dl_phdr_info *module, struct cursor entry,
                                      uintptr_t address)
{
    const struct tc_frame_rule none = {.base = TC_BASE_UNKNOWN};
    uintptr_t here = (uintptr_t)entry.at;
    struct common_entry common = read_common_entry(entry_at(module, here - take_bytes(&entry, 4)));
    uintptr_t function = take_pointer(&entry, common.pointer_encoding);
    struct machine machine = {.common = &common, .rule = none, .location = function};

    if (address - function >= take_pointer(&entry, common.pointer_encoding & FORMAT) ||
        !run_until(&machine, common.program, address))
        return none;
    if (common.has_sizes)
        take_sized_block(&entry);
    machine.initial = machine.rule;
    if (!run_until(&machine, entry, address) || machine.rule.return_address == TC_REGISTER_LOST)
        machine.rule = none;
    machine.rule.function = function;
    return machine.rule;
}

struct question {
    uintptr_t address;
    uint64_t generation;
    struct tc_frame_rule rule;
};

static bool is_installed(const char *path)
{
    return strstr(path, "-packages/") || strncmp(path, "/usr/lib", 8) == 0 ||
           strncmp(path, "/lib", 4) == 0;
}

/* While this runs the loader's lock is held, so the module stays mapped. */
static int ask_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct question *question = argument;

    (void)size;
    if (!segment_from(module, question->address, PF_X).at)
        return 0;
    question->rule.base = TC_BASE_UNKNOWN;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        uintptr_t header = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;

        if (module->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            question->rule = rule_from(module, search_table(module, header, question->address),
                                       question->address);
    }
    question->rule.is_installed = is_installed(module->dlpi_name);
    return 1;
}

struct tc_frame_rule tc_frame_rule_at(uintptr_t address, uint64_t generation)
{
    static struct question remembered[REMEMBERED_RULES];
    struct question *question = &remembered[tc_hash_words(0, address, 0) % REMEMBERED_RULES];

    if (question->address != address || question->generation != generation) {
        *question = (struct question){.address = address, .generation = generation};
        dl_iterate_phdr(ask_module, question);
    }
    return question->rule;
}
