/* The console's variables and stack get the lower half of work RAM, the rules the upper. */
MEMORY {
    rom (rx) : ORIGIN = 0, LENGTH = 512K
    ram (rw) : ORIGIN = 0xFF0000, LENGTH = 32K
}

ENTRY(start)

SECTIONS {
    .text : {
        KEEP(*(.header))
        *(.text .text.*)
        *(.rodata .rodata.*)
        . = ALIGN(1024);
        rom_last = . - 1;
    } > rom
    .data : { *(.data .data.*) } > ram
    .bss (NOLOAD) : { *(.bss .bss.* COMMON) } > ram
    /DISCARD/ : { *(.comment .note.* .eh_frame) }
}

stack_top = ORIGIN(ram) + LENGTH(ram);

ASSERT(SIZEOF(.data) == 0, "Start-up only zeroes RAM: make initialised variables const")
