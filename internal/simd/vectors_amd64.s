#include "go_asm.h"
#include "textflag.h"

// Throughout, SI points to the input, DI to the output, and CX counts the elements that are left. A step takes eight.

// AVX2 has no minimum or maximum of 64-bit numbers, so these compare and then choose.
#define LOWER(VALUES, LOW) \
	VPCMPGTQ  VALUES, LOW, Y6; \
	VBLENDVPD Y6, VALUES, LOW, LOW

#define RAISE(VALUES, HIGH) \
	VPCMPGTQ  HIGH, VALUES, Y7; \
	VBLENDVPD Y7, VALUES, HIGH, HIGH

// FOLD leaves in the lowest word of Y what OP makes of all four.
#define FOLD(OP, Y) \
	VPERMQ  $0x4e, Y, Y4; \
	OP(Y4, Y);            \
	VPSHUFD $0x4e, Y, Y4; \
	OP(Y4, Y)

TEXT ·minMax(SB), NOSPLIT, $0-32
	MOVQ    values+0(FP), SI
	MOVQ    count+8(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQA Y0, Y1
	VMOVDQA Y0, Y2
	VMOVDQA Y0, Y3

loop:
	VMOVDQU (SI), Y4
	VMOVDQU 32(SI), Y5
	LOWER(Y4, Y0)
	RAISE(Y4, Y1)
	LOWER(Y5, Y2)
	RAISE(Y5, Y3)
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     loop

	LOWER(Y2, Y0)
	RAISE(Y3, Y1)
	FOLD(LOWER, Y0)
	FOLD(RAISE, Y1)
	VMOVQ X0, AX
	VMOVQ X1, BX
	MOVQ  AX, low+16(FP)
	MOVQ  BX, high+24(FP)
	VZEROUPPER
	RET

#define WIDEN(LOOP, LOAD, WIDTH) \
LOOP:                          \
	LOAD    (SI), Y1;          \
	LOAD    (4*WIDTH)(SI), Y2; \
	VPADDQ  Y0, Y1, Y1;        \
	VPADDQ  Y0, Y2, Y2;        \
	VMOVDQU Y1, (DI);          \
	VMOVDQU Y2, 32(DI);        \
	ADDQ    $(8*WIDTH), SI;    \
	ADDQ    $64, DI;           \
	SUBQ    $8, CX;            \
	JNZ     LOOP;              \
	VZEROUPPER;                \
	RET

TEXT ·widen(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         count+16(FP), CX
	VPBROADCASTQ base+24(FP), Y0
	MOVQ         width+32(FP), AX
	CMPQ         AX, $2
	JEQ          two
	JLT          one
	CMPQ         AX, $4
	JEQ          four
	WIDEN(eight, VMOVDQU, 8)
	WIDEN(four, VPMOVZXDQ, 4)
	WIDEN(two, VPMOVZXWQ, 2)
	WIDEN(one, VPMOVZXBQ, 1)

// Each of these stores the eight words of Y1 and Y2 in that many bytes. Packing saturates, so the upper bits are masked first.
#define STORE8 \
	VMOVDQU Y1, (DI); \
	VMOVDQU Y2, 32(DI)

#define LOWER_HALVES \
	VSHUFPS $0x88, Y2, Y1, Y1; \
	VPERMQ  $0xd8, Y1, Y1

#define STORE4 \
	LOWER_HALVES; \
	VMOVDQU Y1, (DI)

#define PACK(MASK) \
	LOWER_HALVES;              \
	VPAND        MASK, Y1, Y1; \
	VEXTRACTI128 $1, Y1, X2;   \
	VPACKUSDW    X2, X1, X1

#define STORE2 \
	PACK(Y3); \
	VMOVDQU X1, (DI)

#define STORE1 \
	PACK(Y4);             \
	VPACKUSWB X1, X1, X1; \
	VMOVQ     X1, (DI)

#define NARROW(LOOP, STORE, WIDTH) \
LOOP:                       \
	VMOVDQU (SI), Y1;       \
	VMOVDQU 32(SI), Y2;     \
	VPSUBQ  Y0, Y1, Y1;     \
	VPSUBQ  Y0, Y2, Y2;     \
	STORE;                  \
	ADDQ    $64, SI;        \
	ADDQ    $(8*WIDTH), DI; \
	SUBQ    $8, CX;         \
	JNZ     LOOP;           \
	VZEROUPPER;             \
	RET

TEXT ·narrow(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         count+16(FP), CX
	VPBROADCASTQ base+24(FP), Y0
	VPCMPEQD     Y4, Y4, Y4
	VPSRLD       $16, Y4, Y3
	VPSRLD       $24, Y4, Y4
	MOVQ         width+32(FP), AX
	CMPQ         AX, $2
	JEQ          two
	JLT          one
	CMPQ         AX, $4
	JEQ          four
	NARROW(eight, STORE8, 8)
	NARROW(four, STORE4, 4)
	NARROW(two, STORE2, 2)
	NARROW(one, STORE1, 1)

TEXT ·maxUnsigned(SB), NOSPLIT, $0-20
	MOVQ  values+0(FP), SI
	MOVQ  count+8(FP), CX
	VPXOR Y0, Y0, Y0

loop:
	VPMAXUD (SI), Y0, Y0
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNZ     loop

	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+16(FP)
	VZEROUPPER
	RET

// VPMULUDQ takes the lower half of each word.
#define ADD_PRODUCTS(AT) \
	VMOVDQU  AT(SI), Y5;                       \
	VPSUBQ   Y0, Y5, Y5;                       \
	VPMULUDQ Y1, Y5, Y6;                       \
	VPMULUDQ Y2, Y5, Y7;                       \
	VPMULUDQ Y3, Y5, Y8;                       \
	VPMULUDQ Y4, Y5, Y9;                       \
	VPSLLQ   $32, Y9, Y9;                      \
	VPADDQ   Y9, Y8, Y8;                       \
	VPADDQ   (Products_Low+AT)(DI), Y6, Y6;    \
	VPADDQ   (Products_Middle+AT)(DI), Y7, Y7; \
	VPADDQ   (Products_High+AT)(DI), Y8, Y8;   \
	VMOVDQU  Y6, (Products_Low+AT)(DI);        \
	VMOVDQU  Y7, (Products_Middle+AT)(DI);     \
	VMOVDQU  Y8, (Products_High+AT)(DI)

TEXT ·addProducts(SB), NOSPLIT, $0-48
	MOVQ         sums+0(FP), DI
	MOVQ         words+8(FP), SI
	MOVQ         count+16(FP), CX
	VPBROADCASTQ base+24(FP), Y0
	VPBROADCASTQ factorLow+40(FP), Y1
	VPSRLQ       $32, Y1, Y2
	VPBROADCASTQ factorHigh+32(FP), Y3
	VPSRLQ       $32, Y3, Y4

loop:
	ADD_PRODUCTS(0)
	ADD_PRODUCTS(32)
	ADDQ $64, SI
	ADDQ $64, DI
	SUBQ $8, CX
	JNZ  loop
	VZEROUPPER
	RET

TEXT ·ascendsByOne(SB), NOSPLIT, $0-17
	MOVQ     positions+0(FP), SI
	MOVQ     count+8(FP), CX
	VPCMPEQD Y0, Y0, Y0 // minus one

loop:
	VPADDD 4(SI), Y0, Y1
	VPXOR  (SI), Y1, Y1
	VPTEST Y1, Y1
	JNZ    done
	ADDQ   $32, SI
	SUBQ   $8, CX
	JNZ    loop

done:
	SETEQ ret+16(FP)
	VZEROUPPER
	RET

TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ strings+0(FP), SI
	MOVQ count+8(FP), CX

loop:
	MOVQ       (SI), AX
	MOVQ       8(SI), BX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	ADDQ       $24, SI
	DECQ       CX
	JNZ        loop
	RET
