/* Numbers as decimal digits, and the functions that lay those out by a format. */
#pragma once

#include "expr/functions/support.h"

/* 0.`text` times ten to the power `point`, with no zeros at either end of the text. */
typedef struct Digits {
    char text[48];
    int count, point;
    bool negative;
    bool inexact; /* they are the shortest that give a double back */
    double real;
} Digits;

/* Of a finite number. It leaves call->text as it was. */
Status digits_of(Call *call, const Type *type, Value value, Digits *out);
/* Half up, or half to even as the exact value decides. */
void digits_round(Digits *digits, int64_t places, bool to_even);

/* The one that counts ten to the power `place`. */
static inline char digit_at(const Digits *digits, int64_t place) {
    int64_t index = digits->point - 1 - place;
    return (char)(index >= 0 && index < digits->count ? digits->text[index] : '0');
}

typedef struct DigitLayout {
    int least_whole;
    int64_t places;
    int group; /* the digits between commas; 0 for no commas */
} DigitLayout;

/* Without the sign. */
Status append_digits(Call *call, const Digits *digits, DigitLayout layout);

/* format_string.c */
Status format_string(Call *call);
/* number_picture.c */
Status bind_to_number(Binding *binding);
Status to_number(Call *call);
Status bind_to_char(Binding *binding);
Status to_char(Call *call);
