// The error function, its relatives, and those that the C library computes.
// Each polynomial is a minimax fit, weighted by its share of the result.

// helper: erf
TA_FN float erf(float x) {
  const float size = fabs(x);
  const float near = mul_add(
      x,
      polynomial(x * x, 0.12837917f, -0.37612626f, 0.112836f, -0.026854444f,
                 0.0051895357f, -0.0008020844f, 7.889132e-05f),
      x);
  // The fourth root of 1 - erf is smooth enough to need no exponential.
  const float root =
      polynomial(size - 2, 0.26152232f, -0.2888617f, 0.099139445f, 0.006901773f,
                 -0.012249102f, 0.001531752f, 0.00077265495f, -0.00017810831f,
                 -2.2054057e-05f);
  const float far =
      choose(size > 3.92f, 1.0f, mul_add(-(root * root), root * root, 1.0f));
  return choose(size < 1, near, copysign(far, x));
}
TA_FN double erf(double x) {
  const double size = choose(fabs(x) > 6, 6.0, fabs(x));
  const double near =
      mul_add(x,
              polynomial(x * x, 0.12837916709551256, -0.3761263890318355,
                         0.11283791670945251, -0.026866170643276,
                         0.005223977607422121, -0.0008548325989646998,
                         0.00012055295319351913, -1.4924744646838985e-05,
                         1.6447517530877445e-06, -1.620917515547855e-07,
                         1.3722974371390673e-08, -7.801187568010668e-10),
              x);
  const double factor =
      polynomial((2 - size) / mul_add(size, 4.0, 8.0), 0.25539567631050575,
                 1.7087433896558273, 3.866531107879501, 5.054629185050562,
                 0.9556204540262797, -7.165400868469939, -3.469896051572629,
                 16.08870262034371, 2.853186409194409, -45.68867897545536,
                 28.964914407093154, 111.61784493822621, -212.1370452724873);
  const double far =
      mul_add(-factor, Exponential<double>(-size * size).scale(), 1.0);
  return choose(size < 1, near, copysign(far, x));
}

// helper: erfc
TA_FN double erfc(double x) {
  const double size = choose(fabs(x) > 28, 28.0, fabs(x));
  const Twofold square = Twofold::product(-size, size);
  const double e = Exponential<double>(square.high, square.low).scale();
  // erfc * e^(x * x) * (1 + 2 * x) stays close to 1.
  const double excess = polynomial(
      (size - 4) / (size + 4), 0.2329951186255525, -0.1396211168405625,
      0.015379652102618935, 0.06809705425469025, -0.10103906603624761,
      0.09373283499845614, -0.06633036581376271, 0.03716751553532623,
      -0.01619773403629505, 0.005031970002345398, -0.0007577734628195817,
      -0.0001992568636282132, 0.0001506225562277982, -2.4398454493340033e-05,
      -1.1224894166740984e-05, 5.707463600359681e-06, 2.998152541889825e-07,
      -8.209472120769957e-07, 6.679949977996961e-08, 1.0444504781126486e-07,
      -1.2140865244477132e-08, -1.0070719161645769e-08);
  const double tail = mul_add(excess, e, e) / mul_add(size, 2.0, 1.0);
  return choose(x < 0.5, 1 - erf(x), tail);
}
TA_FN float erfc(float x) {
  const float size = choose(fabs(x) > 10.1f, 10.1f, fabs(x));
  const float square = size * size;
  // What rounding the square lost, from halves whose products are exact.
  const float high = bits_to_float(float_to_bits(size) & 0xfffff000U);
  const float lost = mul_add(size - high, size + high, high * high - square);
  const float excess =
      polynomial((size - 2) / (size + 2), 0.27697837f, -0.09276399f,
                 -0.16603108f, 0.16405559f, -0.054207683f, -0.0080618765f,
                 0.008642412f, 0.0013207345f, -0.0012407533f, -0.0004091726f);
  const float e = Exponential<float>(-square).scale();
  const float tail = mul_add(mul_add(-lost, 1 + excess, excess), e, e) /
                     mul_add(size, 2.0f, 1.0f);
  return choose(x < 0, 2 - tail, tail);
}

// helper: erfinv
// erfinv(x) / x is smooth in w = -log(1 - x * x), and far out in its square
// root.
TA_FN float erfinv_ratio(float w) {
  const float near =
      polynomial(w - 2.5f, 1.5014094f, 0.24664028f, -0.004177387f,
                 -0.0012527419f, 0.0002183444f, -4.963359e-06f, -3.462696e-06f,
                 4.6617387e-07f, 2.3231927e-08f, -8.79133e-09f);
  const float far =
      polynomial(sqrt(w) - 3, 2.8329768f, 1.0016751f, 0.009445684f,
                 -0.007639409f, 0.005683173f, -0.0035869903f, 0.0014958542f,
                 -7.6615615e-05f, -0.0003187205f, 0.00012896144f);
  return choose(w < 5, near, far);
}
TA_FN double erfinv_ratio(double w) {
  const double near = polynomial(
      w - 3.125, 1.6536545626831027, 0.24015818242558826, -0.006033670871427753,
      -0.000740702534153956, 0.0001867342080242557, -1.3882523395791253e-05,
      -1.3654691844341685e-06, 4.2347881907803967e-07, -2.9070382775417973e-08,
      -4.112661978202822e-09, 1.0512183986818146e-09, -5.414238980885983e-11,
      -1.2976958365366016e-11, 2.6303545419919387e-12, -8.117007013750351e-14,
      -3.998977548551637e-14, 6.594697713867696e-15, -4.2865704013719915e-17,
      -1.3003887671759232e-16, 1.5759771022326334e-17, 1.1444021942605992e-18,
      -3.5754912502686077e-19, -1.0088855069273327e-21, 3.3757313789552697e-21);
  const double middle = polynomial(
      sqrt(w) - 3.25, 3.0838856104922208, 1.0052589676941657,
      0.005370914553570912, -0.003751208508262871, 0.0024914420970178655,
      -0.0016882755342530124, 0.0009532893630886034, -0.0003550378308194032,
      2.4031262978179632e-05, 6.828724876616634e-05, -4.7319014665392096e-05,
      1.2464433233125694e-05, 2.925821210909909e-06, -3.984077594257317e-06,
      1.4985513673060392e-06, -3.0265192425775135e-08, -2.7119176524313094e-07,
      1.3394139055063267e-07, 6.363078212267514e-10, -1.6187006488262468e-08);
  const double far = polynomial(
      sqrt(w) - 5, 4.849906401408584, 1.0103004648645453,
      -0.00013871931838078678, -0.00021503011982639298, 7.59952781128434e-05,
      -1.9681770720457775e-05, 4.52605237037714e-06, -9.930292712111959e-07,
      2.2905357665970283e-07, -6.755649367031738e-08, 2.9016564293943224e-08,
      -1.525470232018905e-08, 7.824803046810403e-09, -3.471491972174338e-09,
      1.3128315937077421e-09, -4.37600519657387e-10, 7.115922570159595e-11,
      4.290696435205256e-11, -2.0722187639729436e-11);
  return choose(w < 6.25, near, choose(w < 16, middle, far));
}
template <typename T>
TA_FN T erfinv(T x) {
  const T size = fabs(x);
  const T w = fabs(Logarithm<T>((1 - size) * (1 + size)).natural());
  return x * choose(size < 1, erfinv_ratio(w),
                    choose<T>(size == 1, kInfinity, kNan));
}

// helper: lgamma
// The plain lgamma writes to a global, which threads would share.
extern "C" double lgamma_r(double x, int* sign);
template <typename T>
TA_FN T lgamma(T x) {
  int sign;
  return (T)lgamma_r(x, &sign);
}

// helper: tgamma
template <typename T>
TA_FN T tgamma(T x) {
  return (T)__builtin_tgamma(x);
}

// helper: bessel
template <int kOrder, typename T>
TA_FN T bessel(T x) {
  return (T)(kOrder == 0 ? __builtin_j0(x) : __builtin_j1(x));
}
