"""Solves Poisson's equation on a square, by PETSc's conjugate gradients."""

from petsc4py import PETSc  # type: ignore[import]

SIDE = 700

matrix = PETSc.Mat().createAIJ(SIDE * SIDE, nnz=(5, 2))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, SIDE)
    around = (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)
    columns = [j * SIDE + i for i, j in around if 0 <= i < SIDE and 0 <= j < SIDE]
    matrix.setValues(row, [row, *columns], [4] + [-1] * len(columns))
matrix.assemble()

solution, load = matrix.createVecs()
load.set(1 / SIDE**2)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.getPC().setType("jacobi")
solver.setTolerances(rtol=1e-10)
solver.solve(load, solution)
assert solver.getConvergedReason() > 0
PETSc.Sys.Print("result", solver.getIterationNumber(), solution.norm(), solution.max()[1])
