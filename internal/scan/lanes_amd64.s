//go:build !race && !purego

#include "go_asm.h"
#include "textflag.h"

// The byte's column is found first, so that only the last load waits for the state.
#define STEP(byte, state) \
	MOVBLZX byte, AX;          \
	LEAQ    (BX)(AX*4), AX;    \
	MOVL    (AX)(state*4), state

// FLAGS tests all the lanes for a flag.
#define FLAGS \
	MOVL  R8, AX;  \
	ORL   R9, AX;  \
	ORL   R10, AX; \
	ORL   R11, AX; \
	ORL   R12, AX; \
	ORL   R13, AX; \
	ORL   R14, AX; \
	ORL   R15, AX; \
	TESTL $const_flagBits, AX

// func advanceLanesAMD64(cells *uint32, block string, step int, states *laneStates) int
//
// R8 to R15 are the lanes' states. SI and DI point at the next bytes of lanes
// 0 and 4; CX is the distance between lanes, and DX three times that. A full
// block has a loop of its own, as loads at fixed distances are quicker.
TEXT ·advanceLanesAMD64(SB), NOSPLIT, $8-48
	MOVQ cells+0(FP), BX
	MOVQ block_base+8(FP), SI
	MOVQ block_len+16(FP), CX
	SHRQ $3, CX
	LEAQ (CX)(CX*2), DX
	LEAQ (SI)(CX*1), AX
	MOVQ AX, end-8(SP)
	ADDQ step+24(FP), SI
	LEAQ (SI)(CX*4), DI

	MOVQ states+32(FP), AX
	MOVL 0(AX), R8
	MOVL 4(AX), R9
	MOVL 8(AX), R10
	MOVL 12(AX), R11
	MOVL 16(AX), R12
	MOVL 20(AX), R13
	MOVL 24(AX), R14
	MOVL 28(AX), R15

	CMPQ CX, $const_maxStride
	JNE  short

	PCALIGN $64

full:
	CMPQ SI, end-8(SP)
	JAE  done
	STEP((0*const_maxStride)(SI), R8)
	STEP((1*const_maxStride)(SI), R9)
	STEP((2*const_maxStride)(SI), R10)
	STEP((3*const_maxStride)(SI), R11)
	STEP((4*const_maxStride)(SI), R12)
	STEP((5*const_maxStride)(SI), R13)
	STEP((6*const_maxStride)(SI), R14)
	STEP((7*const_maxStride)(SI), R15)
	INCQ SI
	FLAGS
	JZ   full
	JMP  done

	PCALIGN $64

short:
	CMPQ SI, end-8(SP)
	JAE  done
	STEP((SI), R8)
	STEP((SI)(CX*1), R9)
	STEP((SI)(CX*2), R10)
	STEP((SI)(DX*1), R11)
	STEP((DI), R12)
	STEP((DI)(CX*1), R13)
	STEP((DI)(CX*2), R14)
	STEP((DI)(DX*1), R15)
	INCQ SI
	INCQ DI
	FLAGS
	JZ   short

done:
	MOVQ states+32(FP), AX
	MOVL R8, 0(AX)
	MOVL R9, 4(AX)
	MOVL R10, 8(AX)
	MOVL R11, 12(AX)
	MOVL R12, 16(AX)
	MOVL R13, 20(AX)
	MOVL R14, 24(AX)
	MOVL R15, 28(AX)
	SUBQ block_base+8(FP), SI
	MOVQ SI, ret+40(FP)
	RET
