/* The vectors, the cartridge header, and what must happen before C can run. */
        .section .header, "ax"

        .long   stack_top, start
        .rept   28
        .long   crash
        .endr
        .long   vertical_interrupt
        .rept   33
        .long   crash
        .endr

        .macro  field text, width
1:      .ascii  "\text"
        .space  \width - (. - 1b), 32
        .endm

        field   "SEGA GENESIS", 16
        field   "RETRORIG", 16
        field   "DOJO", 48
        field   "DOJO", 48
        .ascii  "GM RETRORIG-00"
        .word   0                       /* The checksum, which only a game itself would check. */
        field   "J6", 16                /* Without the 6, emulators plug in three-button pads. */
        .long   0, rom_last, 0xFF0000, 0xFFFFFF
        field   "", 64
        field   "U", 16

        .globl  start
start:
        move.w  #0x2700, %sr
        move.b  0xA10001, %d0           /* Later consoles lock the video chip until told this. */
        andi.b  #15, %d0
        beq.s   1f
        move.l  #0x53454741, 0xA14000
1:      move.w  #0, 0xA11200            /* A Z80 held in reset costs an emulator nothing. */

        lea     0xFF0000, %a0
        moveq   #0, %d0
        move.w  #0x10000 / 16 - 1, %d1
2:      .rept   4
        move.l  %d0, (%a0)+
        .endr
        dbra    %d1, 2b
        jmp     main

/* The interrupt only wakes the main loop from its STOP. */
vertical_interrupt:
        rte

crash:
        stop    #0x2700
        bra.s   crash
