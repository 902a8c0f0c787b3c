# The observatories that pleat knows by name. A header's telescope, or --site, is matched with the
# names in any letter case, and without spaces and punctuation.
#
# xyz:  the place, in metres in the ITRF. 300 m moves an arrival by a microsecond.
# dish: the lit diameter of a single dish, in metres, from which a short list takes its beam's width.
# code: the name that both tempo2 and PINT know it by.
- {names: [Arecibo, AO, Arecibo 305m], xyz: [2390487, -5564731, 1994721], dish: 225, code: ao}
- {names: [ATA, HCRO], xyz: [-2524263, -4123530, 4147966], code: ata}
- {names: [ATCA, Narrabri], xyz: [-4752330, 2790506, -3200484], code: atca}
- {names: [CHIME], xyz: [-2059166, -3621303, 4814304], code: chime}
- {names: [Effelsberg, EFF], xyz: [4033947, 486991, 4900431], dish: 100, code: eff}
- {names: [FAST], xyz: [-1668557, 5506838, 2744934], dish: 300, code: fast}
- {names: [GBT, Green Bank, GB], xyz: [882589, -4924872, 3943729], dish: 100, code: gbt}
- {names: [GMRT, uGMRT], xyz: [1657059, 5797913, 2073027], code: gmrt}
- {names: [Goldstone, DSS-14], xyz: [-2353621, -4641342, 3677052], dish: 70, code: gs}
- {names: [HartRAO, Hartebeesthoek], xyz: [5085443, 2668263, -2768697], dish: 26, code: hart}
- {names: [Hobart, Mt Pleasant], xyz: [-3950078, 2522377, -4311668], dish: 26, code: hobart}
- {names: [Jodrell, Jodrell Bank, Lovell, JB, eMerlin], xyz: [3822626, -154105, 5086486], dish: 76, code: jb}
- {names: [KAT-7], xyz: [5109943, 2003651, -3239908], code: k7}
- {names: [LOFAR], xyz: [3826577, 461023, 5064893], code: lofar}
- {names: [LWA, LWA1], xyz: [-1602197, -5042313, 3553972], code: lwa1}
- {names: [LWA-SV], xyz: [-1531156, -5045324, 3579584], code: lwasv}
- {names: [MeerKAT, MK], xyz: [5109360, 2006853, -3238948], code: meerkat}
- {names: [Molonglo, MOST, UTMOST], xyz: [-4483312, 2648816, -3671909], code: mo}
- {names: [MWA], xyz: [-2559454, 5095372, -2849057], code: mwa}
- {names: [Nancay, NRT, NCY, NUPPI], xyz: [4324166, 165927, 4670133], dish: 94, code: ncy}
- {names: [Nanshan, Urumqi], xyz: [228311, 4631923, 4367064], dish: 25, code: ns}
- {names: [NenuFAR], xyz: [4323980, 165609, 4670303], code: nenufar}
- {names: [Northern Cross, Medicina], xyz: [4461243, 919560, 4449633]}
- {names: [NRAO 20m, NRAO20], xyz: [883773, -4924386, 3944042], dish: 20}
- {names: [NRAO 43m, GB43m, GB140, GB 140FT], xyz: [882873, -4924553, 3944155], dish: 43, code: gb140}
- {names: [Ooty, ORT], xyz: [1442713, 6087045, 1251052]}
- {names: [Parkes, PKS, Murriyang], xyz: [-4554232, 2816759, -3454036], dish: 64, code: pks}
- {names: [SRT, Sardinia], xyz: [4865183, 791923, 4035137], dish: 64, code: srt}
- {names: [Tianma, SHAO, TMRT], xyz: [-2826712, 4679232, 3274666], dish: 65, code: shao}
- {names: [Tidbinbilla, DSS-43], xyz: [-4460893, 2682359, -3674756], dish: 70, code: tid43}
- {names: [UTR-2], xyz: [3307865, 2487351, 4836940], code: utr2}
- {names: [VLA, JVLA, EVLA], xyz: [-1601192, -5041981, 3554871], code: vla}
- {names: [WSRT, Westerbork, Apertif], xyz: [3828446, 445224, 5064922], code: wsrt}
- {names: [geocentre, geocenter], xyz: [0, 0, 0], code: coe}
