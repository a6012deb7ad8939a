/* Solves Poisson's equation on a square with hypre's conjugate gradients and algebraic multigrid.
 * The right-hand side comes from a known solution, so the answer is checked cell by cell. */
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <math.h>
#include <stdio.h>

enum { kSide = 120, kCells = kSide * kSide };

static double solution(int cell) {
  const int row = cell / kSide;
  return sin(row * 0.05) * cos(cell % kSide * 0.03);
}

static HYPRE_IJVector new_vector(int first, int last) {
  HYPRE_IJVector vector = NULL;
  HYPRE_IJVectorCreate(MPI_COMM_WORLD, first, last, &vector);
  HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
  HYPRE_IJVectorInitialize(vector);
  return vector;
}

static HYPRE_ParVector assembled(HYPRE_IJVector vector) {
  void* object = NULL;
  HYPRE_IJVectorAssemble(vector);
  HYPRE_IJVectorGetObject(vector, &object);
  return object;
}

/* One row of the five-point stencil, and of the right-hand side. */
static void set_row(HYPRE_IJMatrix matrix, HYPRE_IJVector right, int cell) {
  int columns[5] = {cell};
  int count = 1;
  if (cell >= kSide) columns[count++] = cell - kSide;
  if (cell < kCells - kSide) columns[count++] = cell + kSide;
  if (cell % kSide > 0) columns[count++] = cell - 1;
  if (cell % kSide < kSide - 1) columns[count++] = cell + 1;
  const double weights[5] = {4, -1, -1, -1, -1};
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += weights[i] * solution(columns[i]);
  HYPRE_IJMatrixSetValues(matrix, 1, &count, &cell, columns, weights);
  HYPRE_IJVectorSetValues(right, 1, &cell, &sum);
}

static int solve(HYPRE_IJMatrix matrix, HYPRE_ParVector right, HYPRE_ParVector unknown) {
  void* object = NULL;
  HYPRE_IJMatrixAssemble(matrix);
  HYPRE_IJMatrixGetObject(matrix, &object);
  HYPRE_Solver solver = NULL;
  HYPRE_Solver multigrid = NULL;
  HYPRE_ParCSRPCGCreate(MPI_COMM_WORLD, &solver);
  HYPRE_ParCSRPCGSetTol(solver, 1e-11);
  HYPRE_BoomerAMGCreate(&multigrid);
  HYPRE_BoomerAMGSetMaxIter(multigrid, 1);
  HYPRE_BoomerAMGSetTol(multigrid, 0);
  HYPRE_ParCSRPCGSetPrecond(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, multigrid);
  HYPRE_ParCSRPCGSetup(solver, object, right, unknown);
  HYPRE_ParCSRPCGSolve(solver, object, right, unknown);
  int iterations = 0;
  HYPRE_ParCSRPCGGetNumIterations(solver, &iterations);
  return iterations;
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  HYPRE_Initialize();

  const int first = kCells * rank / ranks;
  const int last = kCells * (rank + 1) / ranks - 1;
  HYPRE_IJMatrix matrix = NULL;
  HYPRE_IJMatrixCreate(MPI_COMM_WORLD, first, last, first, last, &matrix);
  HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
  HYPRE_IJMatrixInitialize(matrix);
  HYPRE_IJVector right = new_vector(first, last);
  HYPRE_IJVector unknown = new_vector(first, last);
  for (int cell = first; cell <= last; ++cell) set_row(matrix, right, cell);
  const int iterations = solve(matrix, assembled(right), assembled(unknown));

  int wrong = 0;
  for (int cell = first; cell <= last; ++cell) {
    double value = NAN;
    HYPRE_IJVectorGetValues(unknown, 1, &cell, &value);
    wrong += !(fabs(value - solution(cell)) < 1e-7);
  }
  printf("%d wrong, error %d, %s\n", wrong, HYPRE_GetError(), iterations < 20 ? "fast" : "slow");
  HYPRE_Finalize();
  return MPI_Finalize();
}
