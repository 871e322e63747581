//go:build !purego

#include "textflag.h"

// A byte's class is lowNibble[b&15] & highNibble[b>>4]. Bits 0 to 3 mark the
// letters of two-byte escapes ("/ \ bfn rt); bits 4 and 5 mark hex digits.
DATA lowNibble<>+0(SB)/8, $0x10343038303d3010
DATA lowNibble<>+8(SB)/8, $0x0104000200001010
GLOBL lowNibble<>(SB), RODATA|NOPTR, $16

DATA highNibble<>+0(SB)/8, $0x0824022010010000
DATA highNibble<>+8(SB)/8, $0
GLOBL highNibble<>(SB), RODATA|NOPTR, $16

// Bytes to broadcast: quote, backslash, u, the last control byte, a nibble mask.
DATA splat<>+0(SB)/8, $0x0000000f1f755c22
GLOBL splat<>(SB), RODATA|NOPTR, $8

// MASK gathers the top bits of two vectors into one 64-bit register.
#define MASK(low, high, into) \
	VPMOVMSKB low, into \
	VPMOVMSKB high, DX  \
	SHLQ      $32, DX   \
	ORQ       DX, into

#define EQUAL(to, into) \
	VPCMPEQB Y0, to, Y2 \
	VPCMPEQB Y1, to, Y3 \
	MASK(Y2, Y3, into)

// CLASSIFY replaces a vector's bytes by their classes.
#define CLASSIFY(v) \
	VPSRLW  $4, v, Y2   \
	VPAND   Y12, Y2, Y2 \
	VPSHUFB Y2, Y14, Y2 \
	VPSHUFB v, Y13, v   \
	VPAND   Y2, v, v

// func skipContents(text string, i int) int
TEXT ·skipContents(SB), NOSPLIT, $0-32
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), DI
	MOVQ i+16(FP), AX
	SUBQ $64, DI

	VPXOR          Y7, Y7, Y7
	VPBROADCASTB   splat<>+0(SB), Y8
	VPBROADCASTB   splat<>+1(SB), Y9
	VPBROADCASTB   splat<>+2(SB), Y10
	VPBROADCASTB   splat<>+3(SB), Y11
	VPBROADCASTB   splat<>+4(SB), Y12
	VBROADCASTI128 lowNibble<>(SB), Y13
	VBROADCASTI128 highNibble<>(SB), Y14
	MOVQ           $0xaaaaaaaaaaaaaaaa, R13

window:
	CMPQ    AX, DI
	JGT     done
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU 32(SI)(AX*1), Y1

	EQUAL(Y9, BX)  // backslashes
	EQUAL(Y8, R8)  // quotes
	EQUAL(Y10, R9) // the letter u

	VPMINUB  Y0, Y11, Y2
	VPMINUB  Y1, Y11, Y3
	VPCMPEQB Y0, Y2, Y2
	VPCMPEQB Y1, Y3, Y3
	MASK(Y2, Y3, R10) // control bytes

	CLASSIFY(Y0)
	CLASSIFY(Y1)
	VPCMPGTB Y12, Y0, Y2
	VPCMPGTB Y12, Y1, Y3
	MASK(Y2, Y3, R11) // hex digits
	VPAND    Y12, Y0, Y2
	VPAND    Y12, Y1, Y3
	VPCMPGTB Y7, Y2, Y2
	VPCMPGTB Y7, Y3, Y3
	MASK(Y2, Y3, R12) // letters of two-byte escapes

	// R12: places where a backslash would start a whole escape inside the window.
	MOVQ R11, CX
	SHRQ $1, CX
	ANDQ CX, R11
	MOVQ R11, CX
	SHRQ $2, CX
	ANDQ CX, R11
	SHRQ $1, R11
	ANDQ R11, R9
	ORQ  R9, R12
	SHRQ $1, R12

	// BX: the backslashes that start an escape, every other one of each run.
	// The subtraction borrows through a run, and so reveals where it began.
	LEAQ (BX)(BX*1), CX
	ORQ  R13, CX
	SUBQ BX, CX
	XORQ R13, CX
	ANDQ CX, BX

	// R8: unescaped quotes, control bytes, and escapes that are bad or cut short.
	LEAQ  (BX)(BX*1), CX
	ANDNQ R8, CX, R8
	ANDNQ BX, R12, R12
	ORQ   R10, R8
	ORQ   R12, R8
	JNZ   stopped
	ADDQ  $64, AX
	JMP   window

stopped:
	// A stop in the last bytes may be an escape that the window cut; look again.
	TZCNTQ R8, CX
	ADDQ   CX, AX
	CMPQ   CX, $58
	JHI    window

done:
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET
