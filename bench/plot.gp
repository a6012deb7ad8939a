# publish.py puts the data before this: size, and then the microseconds of each MPI.
set terminal svg size 900,900 font "sans,12" background "white"
set output "performance.svg"
set multiplot layout 3,2
set logscale x 2
set xrange [8:2**22]
set xtics ("8 B" 8, "128 B" 128, "2 KiB" 2**11, "32 KiB" 2**15, "512 KiB" 2**19, "4 MiB" 2**22)
set grid
set key top left reverse Left
names = "minimpi MPICH MVAPICH 'Open MPI' 'Intel MPI'"
colours = "#000000 #e69f00 #56b4e9 #009e73 #cc79a7"
do for [i = 1:5] { set linetype i linecolor rgb word(colours, i) linewidth (i == 1 ? 2.5 : 1.3) }

places = "'Shared memory, near' 'Shared memory, far' 'TCP, far'"
do for [row = 1:3] {
  section = word("shm_near shm_far tcp_far", row)
  place = word(places, row)
  set title place . ": latency, µs"
  set logscale y
  plot for [i = 1:5] "$" . section . "_latency" using 1:i + 1 with lines title word(names, i)
  set title place . ": bandwidth, GB/s"
  unset logscale y
  plot for [i = 1:5] "$" . section . "_streaming" using 1:($1 / column(i + 1) / 1000) with lines notitle
}
unset multiplot
