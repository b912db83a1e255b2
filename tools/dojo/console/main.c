/* The main loop: one tick of the rules a frame. */
#include "pads.h"
#include "picture.h"
#include "sound.h"

static View view;

/* An emulator's step begins at the vertical interrupt, so the pads, the tick and its picture all
 * fall in one step. Sleeping, unlike polling, costs it nothing. */
static inline void await_frame(void) { __asm__ volatile("stop #0x2500" ::: "memory"); }

int main(void) {
    pads_start();
    sound_start();
    picture_start();
    game_boot();
    await_frame(); /* Start-up has left an interrupt pending, which would tick in mid-frame. */
    for (;;) {
        await_frame();
        u16 pad1 = pad_read(0), pad2 = pad_read(1);
        game_tick(pad1, pad2);
        game_view(&view);
        picture_draw(&view);
        sound_play(&view);
    }
}
