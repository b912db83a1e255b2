/* What happens between the fighters: bodies, blows and projectiles. */
#ifndef CONTACT_H
#define CONTACT_H

#include "ram.h"

/* In world x, and in pixels above the ground. */
typedef struct {
    s16 left, right, bottom, top;
} Box;

void contact_separate(void);
void contact_move_shot(Projectile *shot);
void contact_resolve(void);
u16 contact_blow_meets(const Fighter *attacker, const Box *target);
void contact_spark(u16 kind, s16 x, s16 y);

#endif
