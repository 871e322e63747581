package main

type approvalsCmd struct{}
