#include <gtest/gtest.h>

#include <cmath>
#include <fstream>

#include "base/errors.hpp"
#include "formats/lists/catalogue.hpp"
#include "results/candfile.hpp"
#include "results/candidates_csv.hpp"
#include "results/prepfold.hpp"
#include "support/scratch_folder.hpp"

namespace pleat::test {
namespace {

std::vector<KnownPulsar> catalogue_of(const std::string& text) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "known.txt";
  std::ofstream(path) << text;
  return read_catalogue(path);
}

TEST(Catalogue, ReadsEveryFormOfListingAlike) {
  for (const char* text : {
           "#CATALOGUE 2.0\nPSRB B0000-00\nPSRJ     J0630-0030    ref\nRAJ 06:30:00.0  2 ref\n"
           "DECJ -00:30  4\nF0  4.0  3 ref\nDM 12.5 6 ref\n@-----\n"
           "PSRJ J0000+00\n@-----\nPSRJ J1111+11\nP0 2\n@-----\n",

           "------------------\n#  PSRJ RAJ DECJ P0 DM\n (hms) (dms) (s) (cm^-3 pc)\n------\n"
           "1 J0630-0030 06:30:00.0 -00:30:00 0.25 12.5\n\n2 J0000+00 * * * *\n"
           "3 J1111+11 * * 2.0 *\n------\n",

           "#  NAME            RAJ                DECJ             P0                DM\n"
           "                  (hms)              (dms)            (s)         (cm^-3 pc)\n"
           "1  J0630-0030 ab12 06:30:00.0 2 ab12  -00:30:00 4 ab12 0.25   1e-9 ab12  12.5 6 ab12\n"
           "2  J1111+11   cd34 *          0 *     *         0 *    2.0    1e-3 cd34  *    0 *\n",

           "#;PSRJ;;RAJD;DECJD;F0;;;DM;;;\n;;;(deg);(deg);(Hz);;;(cm^-3 pc);;;\n"
           "1;J0630-0030;ab12;97.5;-0.5;4.0;1e-9;ab12;12.5;0.6;ab12;\n"
           "2;J1111+11;cd34;*;*;0.5;0;*;*;0;*;\n",

           "\xEF\xBB\xBFPulsar period list\r\n\"Dec\",DM,Notes,Period (ms),RA,Name\r\n"
           "-0.5,12.5,\"bright, narrow\",250.0(3),06 30 "
           "00,J0630-0030\r\n,,,,,\r\n,,,2000,,J1111+11",

           "# name\tperiod\tdm\tra\tdec\nJ0630-0030\t0,25\t12,5\t97,5\t-0,5\nJ1111+11\t2\n",
       }) {
    SCOPED_TRACE(text);
    const std::vector<KnownPulsar> pulsars = catalogue_of(text);
    ASSERT_EQ(pulsars.size(), 2U);
    EXPECT_EQ(pulsars[0].name, "J0630-0030");
    EXPECT_EQ(pulsars[0].frequency, 4);
    EXPECT_EQ(pulsars[0].dm, 12.5);
    EXPECT_EQ(pulsars[0].position.value_or(Position{}).ra, 97.5);
    EXPECT_EQ(pulsars[0].position.value_or(Position{}).dec, -0.5);
    EXPECT_EQ(pulsars[1].name, "J1111+11");
    EXPECT_EQ(pulsars[1].frequency, 0.5);
    EXPECT_FALSE(pulsars[1].dm || pulsars[1].position);
  }
}

TEST(Catalogue, ReadsTheUnitOfAPeriodOrFrequency) {
  for (const char* text : {
           "name,p0,dm\n,ms,pc/cm3\nA,250,1\n",
           "name;period\n;[msec]\nA;250\n",
           "NAME P0 DM\n(ms) (pc/cc)\nA 250 1\n",
           "NAME P0 DM\n# (ms) (pc/cc)\nA 250 1\n",
           "NAME  PB      P0\n      (days)  (ms)\nA     3       250\n",
           "name P0 [us] dm\nA 250000 1\n",
           "name,Period_msec\nA,250\n",
           "name,P0ms\nA,250\n",
           "name,F0 (mHz)\nA,4000\n",
           "name,Freq (MHz),F0\n,,kHz\nA,1400,0.004\n",
           "# %ECSV 1.0\n# datatype:\n# - {name: name}\n# - {name: P0, unit: ms}\nname P0\nA 250\n",
       }) {
    EXPECT_DOUBLE_EQ(catalogue_of(text).at(0).frequency, 4) << text;
  }
}

TEST(Catalogue, ConvertsEclipticCoordinates) {
  // The solstice in December.
  const auto position = catalogue_of("PSRJ J1800-2326\nELONG 270\nELAT 0\nP0 1\n").at(0).position;
  EXPECT_NEAR(position.value_or(Position{}).ra, 270, 1e-5);  // the ICRS is tilted by some mas
  EXPECT_NEAR(position.value_or(Position{}).dec, -23.4393, 1e-4);
}

TEST(Catalogue, NamesTheCauseOfARefusal) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"name,dm\nA,3\n", "known.txt: lists no pulsar"},
           {"name,p0\nA,1\nB,fast2\n", "line 3: 'fast2' is not a possible period"},
           {"name,p0\nA,0\n", "line 2: '0' is not a possible period"},
           {"name,p0,ra,dec\nA,1,10,91\n", "'91' is not a possible coordinate"},
           {"name,p0\nA,1,25\n", "line 2: there are more values"},
           {"name,p0,dm\nA,1,\"1,778\"\n", "'1,778' is not a possible DM"},
           {"name,p0 (ticks)\nA,1\n", "the unit 'ticks'"},
           {"name,p0\n,(ticks)\nA,1\n", "the unit 'ticks'"},
           {"name,p0\n,1\n", "line 2: the pulsar has no name"},
           {"NAME P0 DM\nJ0630-0030 0.25 1e-9 12.5\n", "line 2: the values do not line up"}}) {
    std::string message;
    try {
      catalogue_of(text);
    } catch (const InputError& error) {
      message = error.what();
    }
    EXPECT_NE(message.find(cause), std::string::npos) << text << message;
  }
}

/// 100 s of a pulsar, and its harmonic. The refined acceleration is 1e-6 c each second.
Findings hand_off_findings() {
  const Candidate pulsar{.peak = {.period = 0.4999, .snr = 20, .width = 5, .bins = 250},
                         .motion = {300},
                         .peak_count = 7,
                         .known = "=B1, new",
                         .refined = Refinement{.period = {0.5, 1e-6},
                                               .dm = {30, NAN},
                                               .accel = {299.792458, 2},
                                               .ducy = {0.02, 0.001},
                                               .phase = 0.25,
                                               .snr = 21,
                                               .log10_false_alarm = -88}};
  const Candidate harmonic{.peak = {.period = 1, .snr = 14, .width = 2, .bins = 250},
                           .harmonic = Harmonic{1, 1, 2}};
  const SeriesHeader header{.path = "a.inf",
                            .format = "presto",
                            .dm = 30,
                            .barycentric = true,
                            .band = Band{.channels = 336},
                            .shape = {100'000, 1e-3},
                            .data_path = "a.dat"};
  return {.inputs = {header}, .candidates = {pulsar, harmonic}};
}

TEST(HandOff, TheTableKeepsSearchedAndRefinedValuesApart) {
  const std::string text = candidates_csv(hand_off_findings());
  EXPECT_EQ(text.substr(text.find('\n') + 1),
            "1,0.4999,2.00040008002,30,300,20.000,5,0.02,0.01,,known,a.inf,250,,\"'=B1, new\",7,"
            "barycentric,0.5,1e-06,30,,299.79246,2,21.000,0.02,0.25,-88.00,,,,,,,0"
            ",0.4999,,0.5,0,,,,0,,,,,,,,,,,,,,,,,,,,,,,,,,,,,\n"
            "2,1,1,30,0,14.000,2,0.008,0.004,1,harmonic,a.inf,250,1/"
            "2,,1,barycentric,,,,,,,,,,,,,,,,,0,1,,,0,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,\n");
}

TEST(HandOff, ARecedingPulsarSlowsDownInTheCandfile) {
  EXPECT_EQ(candidates_candfile(hand_off_findings()),
            "#id dm acc F0 F1 S/N\n1 30 299.79246 2 -2e-06 21.000\n2 30 0 1 0 14.000\n");
}

TEST(HandOff, PrepfoldGetsThePeriodAtTheStart) {
  // 2.0001 Hz at the start.
  EXPECT_EQ(
      prepfold_commands(hand_off_findings()),
      "prepfold -noxwin -p 0.49997500125 -pd 4.9995e-07 -dm 30 -o cand1 -n 128 -npart 97 a.dat\n"
      "prepfold -noxwin -p 1 -pd 0 -dm 30 -o cand2 -n 256 -npart 97 a.dat\n");
}

TEST(HandOff, PrepfoldOptionsFollowTheInput) {
  Findings findings = hand_off_findings();
  SeriesHeader& header = findings.inputs[0].value();
  const std::string start = "prepfold -noxwin -topo -p 1 -pd 0 -dm 30 -o cand2 -n 256";
  header.barycentric = false;
  header.shape.samples = 8192;
  header.data_path = "-it's $x.dat";
  EXPECT_EQ(prepfold_command(findings, 1), start + R"( -npart 8 './-it'\''s $x.dat')");

  header.format = "sigproc";
  header.path = "a\nb.tim";
  EXPECT_EQ(prepfold_command(findings, 1),
            R"(# prepfold cannot read $'a\012b.tim'; as a .dat file it would take: )" + start);

  findings.channelised_files = {"a.fil", "b.fil"};
  findings.presto_block = 128;
  EXPECT_EQ(prepfold_command(findings, 1), start + " -nsub 112 -filterbank a.fil b.fil");
  header.format = "psrfits";
  findings.channelised_files = {"a.sf"};
  EXPECT_EQ(prepfold_command(findings, 1), start + " -nsub 112 -psrfits a.sf");
}

}  // namespace
}  // namespace pleat::test
