# Builds the Dojo cartridge. Needs Debian's gcc-m68k-linux-gnu, and a Python with numpy.
OUT ?= ../../states/Dojo-Genesis
BUILD ?= build
PYTHON ?= python3
CROSS ?= m68k-linux-gnu-
RULES ?= rules

# This compiler's libgcc is for later CPUs, so none is linked: multiplying two 32-bit variables, or
# dividing one, fails at link time. The 68000 also faults on a word at an odd address.
CFLAGS = -m68000 -mstrict-align -std=gnu11 -O2 -ffreestanding -nostdlib -fomit-frame-pointer \
	-fno-pic -fno-strict-aliasing -fno-store-merging -fno-tree-loop-distribute-patterns \
	--param=min-pagesize=0 -Wall -Wextra -I.

# Sorted, since the order of linking decides the ROM's bytes.
SOURCES = console/start.S $(sort $(wildcard $(RULES)/*.c)) $(sort $(wildcard console/*.c)) \
	$(BUILD)/art.c
HEADERS = view.h $(wildcard $(RULES)/*.h console/*.h)

all: $(OUT)/rom.sha

$(OUT)/rom.sha: $(OUT)/rom.md
	sha1sum < $< | cut -d' ' -f1 > $@

$(OUT)/rom.md: $(BUILD)/dojo.elf
	mkdir -p $(OUT)
	$(CROSS)objcopy -O binary $< $@
	chmod 644 $@

$(BUILD)/dojo.elf: $(SOURCES) $(HEADERS) console/cartridge.ld Makefile
	$(CROSS)gcc $(CFLAGS) -static -Wl,--build-id=none,-z,noexecstack -T console/cartridge.ld \
		$(SOURCES) -o $@

$(BUILD)/art.c: $(wildcard art/*.py) view.h
	mkdir -p $(BUILD)
	$(PYTHON) -B -m art $@

clean:
	rm -rf $(BUILD)

.PHONY: all clean
.DELETE_ON_ERROR:
